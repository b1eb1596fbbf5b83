"""Free text, with a model of your own: is this line from a film review favourable?"""

from pathlib import Path

import keras
import pandas as pd

import thesis_repro

reviews = pd.read_csv(Path(__file__).parent / "data" / "reviews.csv.gz")

# Adapting here only sets the size. `train` learns the words again, without the bound's rows.
words = keras.layers.TextVectorization(max_tokens=5000, output_mode="multi_hot")
text = keras.Input((), dtype="string", name="text")
words.adapt(reviews["text"].to_numpy(dtype=object))
model = keras.Model(text, keras.layers.Dense(2, kernel_initializer="zeros")(words(text)))

result = thesis_repro.train(model, reviews[["text"]], reviews["verdict"], prefix_fraction=0.7)
print(result)
result.save("results/text")
