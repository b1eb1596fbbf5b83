"""A table with categories and gaps, and no model: which species is this penguin?"""

from pathlib import Path

import pandas as pd

import thesis_repro

table = pd.read_csv(Path(__file__).parent / "data" / "penguins.csv")
species = table.pop("species")

result = thesis_repro.train(None, table, species)
print(result)
result.save("results/table")

# Another process can do this too. The bound above covers these predictions.
print(thesis_repro.load("results/table").predict(table.head(3)))
