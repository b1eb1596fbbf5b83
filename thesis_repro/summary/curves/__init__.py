"""This package draws and words the Risk-Complexity curves of one model, or of several."""
