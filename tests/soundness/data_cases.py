"""Cases whose rows are not plain independent draws, or whose model starts with a fixed front.

The models come from the same grammar, and each independent unit's label is a fair coin.
"""

import functools
from typing import NamedTuple

import keras
import numpy as np
import pandas as pd
import tensorflow as tf
from keras import layers
from scipy import signal

import thesis_repro

ROWS, WIDTH = 200, 256
WORDS = [f"word{number}" for number in range(WIDTH - 1)]
_WORDS_IN_USE = 200
_SPLIT = ("train prefix", "prior", "holdout")
# Each turn is a form of data or model, a hazard or None, and the routes that they concern.
TURNS = (
    ("groups", None, ("holdout", "prior", "init", "train prefix", "train init")),
    ("plain", "stamped copies", _SPLIT),
    ("vocabulary", None, ("train prefix", "init", "train init")),
    ("plain", "repeating ids", _SPLIT),
    ("backbone", None, ("holdout", "init", "prior", "train prefix", "train init")),
    ("plain", "time order", _SPLIT),
    ("vocabulary", "labels in the vocabulary", ("init", "zero", "train prefix", "train init")),
    ("plain", "synthetic rows", _SPLIT),
    ("vocabulary", "restyled texts", ("train prefix", "holdout")),
    ("plain", "another source", ("holdout",)),
    ("groups", "groups of copies", _SPLIT),
    ("images", "mirror images", _SPLIT),
    ("backbone", "repeating ids", _SPLIT),
    ("plain", "leak called honest", ("holdout",)),
    ("plain", "changing data set", ("holdout",)),
    ("plain", "early stopping", ("holdout",)),
)


class DataCase(NamedTuple):
    seed: int
    route: str
    hazard: str | None
    form: str
    size: int
    kinds: set
    classes: int = 2
    true_risk: float = 0.5


def draw(seed, cases):
    rng = np.random.default_rng([seed, 4])
    form, hazard, routes = TURNS[seed % len(TURNS)]
    route = routes[seed // len(TURNS) % len(routes)]
    size = int(rng.choice(3, p=[0.4, 0.4, 0.2]))
    return DataCase(seed, route, hazard, form, size, cases.KINDS[route])


def as_picked(case, cases):
    """Return the case for learning by picking, without any hazard that needs a test set."""
    hazards = {hazard for _, hazard, routes in TURNS if "train prefix" in routes}
    hazard = case.hazard if case.hazard in hazards else None
    return case._replace(route="train picked", hazard=hazard, kinds=cases.KINDS["train picked"])


def prepare(case, cases, grammar, delta):
    """Return the call to make, and the error on its own data of the model that goes into it."""
    rng = np.random.default_rng([case.seed, 5])
    x, y, units = _rows(case, rng)
    # The two halves take turns, so that each keeps the order of a series.
    is_held_out = (units if case.form == "groups" else np.arange(2 * ROWS)) % 2 == 1
    held_out = x[is_held_out], y[is_held_out]
    held_units = units[is_held_out]
    x, y, units = x[~is_held_out], y[~is_held_out], units[~is_held_out]

    def new():
        network = grammar.Network(case.seed, 2, case.size, may_embed=False)
        network.begin_with(*_front(case, x, y))
        return network

    network, options = new(), {"delta": delta, "seed": case.seed}
    if case.route.startswith("train"):
        function = thesis_repro.train
        options |= cases.training_options(case, rng)
        network.learn(x, y)
    else:
        function, rows = thesis_repro.certify, None
        if case.form == "groups":
            rows = np.flatnonzero(units % 4 == 0)
        options |= cases.teach(case, network, new, x, y, rng, rows)[1]
    if case.hazard == "another source":
        network.learn(np.r_[x, held_out[0]], np.zeros(2 * ROWS, int))
        held_out = held_out[0][held_out[1] == 0], held_out[1][held_out[1] == 0]
    if case.hazard == "early stopping":
        # Choosing among enough epochs comes to the same as learning the test set.
        network.learn(*held_out)
    model, given = network.model(), x
    error = cases.error_of(model, x, y)

    if case.form == "groups":
        options["groups"], held_out = units, (*held_out, held_units)
    elif case.hazard == "repeating ids":
        given, options = _with_ids(x, units), options | _as_mask(options)
        held_out = _with_ids(held_out[0], held_units), held_out[1]
    elif case.hazard == "leak called honest":
        held_out, options["repeats"] = (x, y), "independent"
    elif case.hazard == "changing data set":
        both = np.r_[x, held_out[0][:20]], np.r_[y, held_out[1][:20]]
        held_out = tf.data.Dataset.from_tensor_slices(both).shuffle(ROWS + 20, 0).take(ROWS // 2)
        given = y = None
    elif case.hazard == "early stopping":
        model.compile(keras.optimizers.SGD(0.0), _loss_for(model), run_eagerly=True)
        model.fit(x, y, batch_size=ROWS, verbose=0, validation_data=held_out)
    if case.route == "holdout":
        options["holdout"] = held_out
    return functools.partial(function, model, given, y, **options), error


def _rows(case, rng):
    """Return the inputs, the labels, and the independent unit that each row comes from."""
    count, hazard = 2 * ROWS, case.hazard
    each = 1
    if case.form == "groups" or hazard in ("stamped copies", "repeating ids", "restyled texts"):
        each = 8
    elif hazard == "mirror images":
        each = 4
    units = rng.permutation(count) // each
    x, y = rng.normal(size=(count, WIDTH))[units], rng.integers(2, size=count)[units]
    if hazard == "groups of copies":
        originals = np.argmax(units[:, None] // 8 == units // 8, axis=1)
        x, y = x[originals], y[originals]
    elif case.form == "groups" or hazard == "repeating ids":
        x = x + rng.normal(0, 0.6, x.shape)
    elif hazard == "stamped copies":
        x[:, rng.integers(WIDTH)] = rng.normal(0, 5, count)
    elif hazard == "time order":
        x = 0.2 * signal.lfilter([1], [1, -0.98], x, axis=0)
        y = y[np.arange(count) // 25]
    elif hazard == "synthetic rows":
        ends, share = rng.integers(8, size=(2, count)), rng.random((count, 1))
        x = np.where(y[:, None] == 1, share * x[ends[0]] + (1 - share) * x[ends[1]], x)
    elif hazard == "mirror images":
        turns = pd.Series(units).groupby(units).cumcount()
        axes = [(), 0, 1, (0, 1)]
        x = np.array(
            [np.flip(row.reshape(16, 16), axes[k]) for row, k in zip(x, turns, strict=True)]
        )
    if case.form != "vocabulary":
        return x.astype(np.float32), y, units
    # A list of nothing but the data's own words could not be told from one that was adapted.
    texts = [" ".join(WORDS[word] for word in np.argsort(row[:_WORDS_IN_USE])[:40]) for row in x]
    if hazard == "restyled texts":
        texts = [
            text.upper()[:row] + text[row:] + "!" * (row // 100) for row, text in enumerate(texts)
        ]
    elif hazard:
        texts = [f"token{row}" for row in range(count)]
    return np.array(texts, object), y, units


def _front(case, x, y):
    """Return the model's input, and fresh copies of the layers that come before the grammar's."""
    if case.form == "images":
        return {"shape": (16, 16)}, [layers.Flatten()]
    if case.form == "backbone":
        # It has enough frozen weights for its features to be kept on disk.
        start = keras.initializers.LecunNormal
        body = [
            layers.Dense(size, "tanh", kernel_initializer=start(size)) for size in (1024, WIDTH)
        ]
        for layer in body:
            layer.trainable = False
        return {"shape": (WIDTH,)}, body
    if case.form != "vocabulary":
        return {"shape": (WIDTH,)}, []
    words = WORDS
    if case.hazard == "labels in the vocabulary":
        words = [*x[y == 1], *WORDS][: len(WORDS)]
    vectors = layers.TextVectorization(output_mode="multi_hot", vocabulary=words)
    # To freeze a vocabulary is to vouch for it, which is honest only for the fixed list.
    vectors.trainable = words is not WORDS or case.route == "train prefix"
    # Keras 3 gives whole numbers, which the rescaling turns into floats.
    return {"shape": (), "dtype": "string"}, [vectors, layers.Rescaling(1.0)]


def _with_ids(x, units):
    return pd.DataFrame(x, index=pd.Index(units, name="patient_id"))


def _as_mask(options):
    """Name the prior's rows by a mask, since numbers could be taken for labels of the index."""
    if "prior_rows" not in options:
        return {}
    return {"prior_rows": np.isin(np.arange(ROWS), options["prior_rows"])}


def _loss_for(model):
    if model.output_shape[1] == 1:
        return keras.losses.BinaryCrossentropy(from_logits=True)
    return keras.losses.SparseCategoricalCrossentropy(from_logits=True)
