"""Prints the processor seconds of some ordinary calls as JSON, for `checks.py` to compare."""

import json
import time
import warnings

import numpy as np
import pandas as pd

import thesis_repro
from thesis_repro.startup import import_tensorflow


def main() -> None:
    import_tensorflow()
    import keras
    from keras.layers import Dense, Flatten, Rescaling

    warnings.simplefilter("ignore")
    keras.utils.set_random_seed(0)
    (x, y), test_set = thesis_repro.load_mnist()
    layers = [Rescaling(1 / 255), Flatten(), Dense(100, "relu"), Dense(10, "softmax")]
    model = keras.Sequential([keras.Input((28, 28)), *layers])
    init = keras.models.clone_model(model)
    init.set_weights(model.get_weights())
    model.compile("adam", "sparse_categorical_crossentropy")
    model.fit(x, y, batch_size=128, epochs=1, verbose=0)

    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(5000, 20))).add_prefix("x")
    table["age"] = rng.integers(18, 90, len(table))
    labels = (table["x0"] + rng.normal(size=len(table)) > 0).to_numpy(int)
    small = keras.Sequential([keras.Input((21,)), Dense(32, "relu"), Dense(2)])

    calls = {
        "the README's certify": lambda: thesis_repro.certify(
            model, x, y, holdout=test_set, init=init
        ),
        "certify on MNIST's test set alone": lambda: thesis_repro.certify(model, holdout=test_set),
        "train on a table of 5,000 rows": lambda: thesis_repro.train(small, table, labels),
        "certify on that table alone": lambda: thesis_repro.certify(small, holdout=(table, labels)),
    }
    thesis_repro.certify(small, table[:200], labels[:200])  # it imports and compiles what is needed
    seconds = {}
    for name, call in calls.items():
        start = time.process_time()
        call()
        seconds[name] = time.process_time() - start
    print(json.dumps(seconds))


if __name__ == "__main__":
    main()
