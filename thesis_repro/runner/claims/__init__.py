"""This package states what the sources claim, in a form that a result can fail to show."""
