"""Write a result to its folder, and open it again."""
