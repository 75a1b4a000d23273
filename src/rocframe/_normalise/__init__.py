"""The one stage from what a call or a spec states to the problems that are evaluated."""
