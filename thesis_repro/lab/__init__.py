"""The lab holds what only the experiments share: data sets, the thesis's networks and series."""
