"""Present a user's result as text, as tables and as a page. This needs no TensorFlow.

Only `plot`, `canvas` and `risk_axes` import Matplotlib, which takes a while to load.
"""
