"""The laboratory from Python: its data, and its figures with posteriors of one's own."""
