"""The README's model. As a program, this prints the times of `fit` and `certify` as JSON."""

import json
import time
import warnings
from collections.abc import Callable
from typing import Any

import keras
from keras.layers import Dense, Flatten, Rescaling

import thesis_repro


def untrained() -> tuple[keras.Model, keras.Model]:
    """Return the compiled model, and a copy that keeps its starting weights."""
    keras.utils.set_random_seed(0)
    layers = [Rescaling(1 / 255), Flatten(), Dense(100, "relu"), Dense(10, "softmax")]
    model = keras.Sequential([keras.Input((28, 28)), *layers])
    init = keras.models.clone_model(model)
    init.set_weights(model.get_weights())
    model.compile("adam", "sparse_categorical_crossentropy")
    return model, init


def fit(model: keras.Model, x: Any, y: Any) -> None:
    model.fit(x, y, batch_size=128, epochs=5, verbose=0)


def _timed(task: Callable[[], Any]) -> tuple[Any, dict[str, float]]:
    clock, processor = time.perf_counter(), time.process_time()
    result = task()
    return result, {
        "on the clock": time.perf_counter() - clock,
        "of processor time": time.process_time() - processor,
    }


def main() -> None:
    warnings.simplefilter("ignore")
    (x, y), test_set = thesis_repro.load_mnist()
    model, init = untrained()
    _, fitting = _timed(lambda: fit(model, x, y))
    # It is the process's first call, so it pays for its imports, as a user's does.
    result, certifying = _timed(
        lambda: thesis_repro.certify(model, x, y, holdout=test_set, init=init)
    )
    bounds = [certificate.bound for certificate in result.certificates]
    print(json.dumps({"fit": fitting, "certify": certifying, "bounds": bounds}))


if __name__ == "__main__":
    main()
