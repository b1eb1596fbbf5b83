"""The records are our tightest certificates, each from `train` with a design fixed before."""
