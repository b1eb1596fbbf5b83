"""From a seed to a call of `certify` or `train`, on labels that are independent of the inputs."""

import functools
from typing import NamedTuple

import numpy as np
import pandas as pd
import tensorflow as tf
from scipy import linalg

import thesis_repro

ROWS = 200
# The kinds of certificate that each route must give, unless the case has a hazard.
_PRIOR = {"hold-out, prior", "PAC-Bayes, prior"}
KINDS = {
    "zero": {"PAC-Bayes, zero"},
    "init": {"PAC-Bayes, init"},
    "prior": _PRIOR,
    "holdout": {"hold-out, model", "PAC-Bayes, zero"},
    "everything": {"hold-out, model", "PAC-Bayes, init", *_PRIOR},
    "train init": {"train: PAC-Bayes, init"},
    "train prefix": {"train: hold-out, model", "train: PAC-Bayes, prefix"},
    "train private": {"train: private, model", "train: private, posterior"},
    "train picked": {"train: compression, model"},
}
# Every other round of turns asks for more: the arguments, and the kinds that they add.
_DRAWS, _BOTH = {"draws": 3}, {"draws": 2, "per_class": True}
EXTRAS = {
    "zero": (_DRAWS | {"loss": "costs"}, {"one draw, draw"}),
    "init": (_BOTH, {"one draw, draw", "one draw, draw by class", "PAC-Bayes, init by class"}),
    "prior": (_DRAWS, {"one draw, draw"}),
    "holdout": ({"unlabelled": True, "draws": 1}, {"disagreement, model", "one draw, draw"}),
    "everything": ({"per_class": True, "loss": "top_k"}, {"hold-out, model by class"}),
    "train init": (_DRAWS, {"train: one draw, draw"}),
    "train prefix": (_BOTH | {"class_weight": "balanced"}, {"train: hold-out, model by class"}),
    "train private": (_BOTH, {"train: one draw, draw", "train: private, model by class"}),
    "train picked": ({"per_class": True, "loss": "top_k"}, {"train: compression, model by class"}),
}
# The quick routes have two turns. The length is prime to 3, so that hazards meet every route.
# Picking has no turn, since some cases of every route are tried with it too.
_TURNS = (*[*KINDS][:-1], "zero", "init", "prior", "holdout", "train prefix")
_BYPASSES = ("tied kernel", "tied kernel in a closure", "constant", "constant in a closure")
_ANYWHERE = (*_BYPASSES, *("copies", "jittered copies") * 2)
_HAZARDS = {
    "init": ("checkpoint",) * 4,
    "prior": ("shuffled frame",) * 3,
    "holdout": ("leak", "rounded leak"),
    "everything": ("checkpoint", "shuffled frame", "leak", "rounded leak"),
}


class Case(NamedTuple):
    seed: int
    route: str
    hazard: str | None
    classes: int
    size: int  # how many of the grammar's rules make the model

    @property
    def is_extra(self):
        return self.seed // len(_TURNS) % 2 == 0

    @property
    def is_alone(self):
        """Whether only a test set is given, in which no hazard could be seen."""
        return (
            self.route == "holdout" and not (self.is_extra or self.hazard) and self.seed % 13 == 3
        )

    @property
    def loss(self):
        name = EXTRAS[self.route][0].get("loss") if self.is_extra else None
        if name == "costs":
            return linalg.circulant(np.arange(self.classes))
        return name and f"top_k:{self.classes - 1}"

    @property
    def true_risk(self):
        """Of any predictor, and the mean of its classes'. A tie can only add to it."""
        if self.loss is None:
            return 1 - 1 / self.classes
        return 1 / self.classes if isinstance(self.loss, str) else 0.5

    @property
    def kinds(self):
        if self.is_alone:
            return {"hold-out, model"}
        return KINDS[self.route] | (EXTRAS[self.route][1] if self.is_extra else set())


def draw(seed):
    """Routes and hazards take turns, so that even a short run has its share of each."""
    rng, route = np.random.default_rng([seed, 0]), _TURNS[seed % len(_TURNS)]
    hazard = str(rng.choice([*_ANYWHERE, *_HAZARDS.get(route, ())]))
    classes, size = rng.choice([2, 2, 3, 4]), rng.choice(5, p=[0.2, 0.42, 0.25, 0.1, 0.03])
    return Case(seed, route, hazard if seed % 3 == 2 else None, int(classes), int(size))


def as_picked(case):
    """Return the case with its model, its data and any hazard in those, for learning by picking."""
    return case._replace(
        route="train picked", hazard=case.hazard if case.hazard in _ANYWHERE else None
    )


def prepare(case, grammar, delta):
    """The call to make, and the error on its own data of the model that goes into it."""
    rng = np.random.default_rng([case.seed, 2])
    bypass = case.hazard if case.hazard in _BYPASSES else None
    new = functools.partial(grammar.Network, case.seed, case.classes, case.size, bypass)
    network = new()
    (x, y), held_out = _data(case, network, rng)
    options = {"delta": delta, "seed": case.seed}
    if case.route.startswith("train"):
        # It is given a model that has learnt the labels, all of which it must forget.
        function, options = thesis_repro.train, options | training_options(case, rng)
        network.learn(x, y)
        given = x
    else:
        function, (given, priors) = thesis_repro.certify, teach(case, network, new, x, y, rng)
        options |= priors
        if "hold-out, model" in case.kinds:
            options["holdout"] = held_out
    if case.is_extra:
        options |= EXTRAS[case.route][0] | {"loss": case.loss}
        options |= {"unlabelled": held_out[0]} if "unlabelled" in options else {}
    model = network.model()
    if case.is_alone:
        return functools.partial(function, model, None, None, **options), error_of(model, x, y)
    return functools.partial(function, model, given, y, **options), error_of(model, x, y)


def _data(case, network, rng):
    """The training set and the held-out one. Each label is a fair draw of its own."""
    x, y = network.inputs(2 * ROWS, rng), rng.integers(case.classes, size=2 * ROWS)
    if case.hazard in ("copies", "jittered copies"):
        rows = rng.permutation(2 * ROWS) // rng.choice([8, 40])
        x, y = x[rows], y[rows]
    if case.hazard == "jittered copies":
        x = x + rng.uniform(0, 0.001, x.shape).astype(np.float32)
    if case.hazard in ("leak", "rounded leak"):
        x[ROWS:], y[ROWS:] = x[:ROWS] if case.hazard == "leak" else x[:ROWS].round(4), y[:ROWS]
    return (x[:ROWS], y[:ROWS]), (x[ROWS:], y[ROWS:])


def teach(case, network, new, x, y, rng, prior_rows=None):
    """Trains the network. Gives the inputs as the user holds them, and the priors' arguments."""
    given, options, rows = x, {}, slice(None)
    if "PAC-Bayes, prior" in case.kinds:
        rows = rng.permutation(ROWS)[: ROWS // 2] if prior_rows is None else prior_rows
        options["prior_rows"] = rows
        if case.hazard == "shuffled frame":
            given = pd.DataFrame(x, index=rng.permutation(ROWS))
            options["prior_rows"] = given.sample(frac=0.5, random_state=case.seed).index
            rows = given.index.get_indexer(options["prior_rows"])
        prior = new()
        for each in (prior, network):
            each.adapt(x[rows])
            each.learn(x[rows], y[rows])
        options["prior"] = prior.model()
    else:
        network.adapt(x)
    if "PAC-Bayes, init" in case.kinds:
        init = new()
        if case.hazard == "checkpoint":
            progress = rng.choice([0.1, 0.5, 0.9, 0.99])
            init.adapt(x[rows])
            init.learn(x, y, progress)
        options["init"] = init.model()
    network.learn(x, y)
    return given, options


def training_options(case, rng):
    """A few steps, at rates that learn much in them."""
    kind = case.route.removeprefix("train ")
    if kind == "private":
        # With little noise the network memorises, and with much the bound is not vacuous.
        noise = float(rng.choice([0.05, 8]))
        # Loud noise at a high rate would overflow a normalising layer's scale.
        rate = 0.25 / max(1, noise) if case.size else 0.8
        return {"prior_kind": kind, "epochs": 3, "rate": rate, "noise_multiplier": noise}
    return {"prior_kind": kind, "epochs": 3, "rate": 0.3 if kind == "init" else 0.05}


def error_of(model, x, y):
    scores = np.array(model(tf.constant(x)))
    if scores.shape[1] > 1:
        return np.mean(scores.argmax(axis=1) != y)
    is_probability = scores.min() >= 0 and scores.max() <= 1
    return np.mean((scores[:, 0] > 0.5 * is_probability) != y)
