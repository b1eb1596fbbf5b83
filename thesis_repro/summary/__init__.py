"""A user's result as text, as tables and as a page. This needs no TensorFlow."""
