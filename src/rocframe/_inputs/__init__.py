"""Finding files, reading their rows, and joining them."""
