"""This package runs the catalogue's entries, and judges the sources' claims on the results."""
