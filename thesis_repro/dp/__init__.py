"""Clipping and DP-SGD. The accountant is in `bounds`, which checks private ledgers."""
