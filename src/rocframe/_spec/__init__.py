"""The YAML language: read, checked, compiled to calls of the public functions, and run."""
