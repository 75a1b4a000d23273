"""Exact results for more rows than fit in memory: in turn on one machine, or on Dask."""
