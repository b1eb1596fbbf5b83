"""This package draws the experiments' pictures, and writes their tables and the report."""
