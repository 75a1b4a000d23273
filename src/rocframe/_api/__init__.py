"""The public functions: keywords in, a result table out."""
