"""This package keeps things on disk: whole files, finished stages and features."""
