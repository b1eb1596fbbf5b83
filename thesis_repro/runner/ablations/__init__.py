"""This package measures claims again, on other seeds or with one setting changed."""
