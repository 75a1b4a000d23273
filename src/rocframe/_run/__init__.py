"""Running a spec: its inputs, its analyses, its requirements and its files."""
