"""Speed, as ratios from one run. Run it as scripts/benchmark."""
