"""The spec language: YAML, its models and its JSON Schema. `_run` runs it."""
