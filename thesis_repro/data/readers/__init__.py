"""This package reads tables from files. What their columns are is decided in `data.kinds`."""
