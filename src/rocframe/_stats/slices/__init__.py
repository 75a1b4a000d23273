"""Slices of the rows, each against the rest. `table.slice_table` is the one way in."""
