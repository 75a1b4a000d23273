"""Prediction files, read as people save them: to the result of a clean file, or to a message."""
