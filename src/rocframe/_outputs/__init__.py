"""What can be shown, and how a plain frame is recognized as one of those."""
