"""Our tightest certificates on three data sets, each from `train` with a design fixed before."""
