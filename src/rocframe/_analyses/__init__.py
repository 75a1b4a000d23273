"""One checked, frozen call of each kind. Python and specs build the same ones."""
