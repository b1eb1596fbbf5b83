"""The film reviews again, on a pretrained DistilBERT. It needs the extra `backbones`."""

from pathlib import Path

import pandas as pd

import thesis_repro

reviews = pd.read_csv(Path(__file__).parent / "data" / "reviews.csv.gz")
reviews = reviews.sample(frac=0.3, random_state=0)  # a random part gives a valid bound sooner

backbone = "hf://distilbert/distilbert-base-uncased"
result = thesis_repro.train(None, reviews[["text"]], reviews["verdict"], backbone=backbone)
print(result)
result.save("results/backbone")
