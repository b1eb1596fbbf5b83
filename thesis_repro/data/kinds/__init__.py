"""This package decides what a table's column is, and turns its cells into a model's inputs.

`decide` is the one place that says what a column is. `layout` applies its decisions to any later
table, so that training, checking and predicting read a row in the same way.
"""
