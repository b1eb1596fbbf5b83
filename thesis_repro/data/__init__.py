"""Data sets, the readers of their files, and the 10, 5 and 2-class problems."""
