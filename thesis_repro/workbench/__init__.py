"""This package opens the thesis's data and figures to Python, for posteriors of one's own."""
