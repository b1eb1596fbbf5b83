"""This package computes the Risk-Complexity plot of a user's model, and has the figure's class."""
