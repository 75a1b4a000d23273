"""Rows that do not fit in memory, worked on a part at a time, here or on a Dask cluster."""
