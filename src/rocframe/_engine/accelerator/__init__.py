"""The NumPy sort, which stands in for the plans of `_engine.sorting` when many rows are in memory."""
