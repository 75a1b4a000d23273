"""The problem, its data checks, and the tie blocks that every curve and score metric reads."""
