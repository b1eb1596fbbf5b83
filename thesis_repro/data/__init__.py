"""This package turns a user's arrays, tables and files into checked examples."""
