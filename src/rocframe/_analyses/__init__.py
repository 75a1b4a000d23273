"""The analyses: a checked, frozen object for each kind of call. Python calls and specs build the same objects."""
