"""Chapter 3: bounds from differentially private training."""
