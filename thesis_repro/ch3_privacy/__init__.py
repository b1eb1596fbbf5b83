"""This package has the experiments of chapter 3, on bounds from private training."""
