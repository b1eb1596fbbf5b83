"""The command line: the only place that defines or reads absl flags."""
