"""How a result is written to its folder, and opened again."""
