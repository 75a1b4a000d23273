"""The report: its layout, its warnings and its methods paragraph."""
