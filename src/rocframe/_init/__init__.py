"""Proposing a spec: for a file, a folder of results, or a RocKeel configuration."""
