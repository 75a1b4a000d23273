"""The problem, its data checks, its sample of rows, and the result."""
