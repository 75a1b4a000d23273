"""Curves of every kind, and operating points on them."""
