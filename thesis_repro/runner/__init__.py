"""The catalogue of figures and tables, their claims, and running them."""
