"""Combining a metric's values over parts, such as centres, imputations, readers or users."""
