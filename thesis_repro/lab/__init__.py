"""What only the experiments share: standard data sets, the thesis's networks, and series."""
