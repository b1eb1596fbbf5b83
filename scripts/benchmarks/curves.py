"""The Risk-Complexity plot of a user's model: its time, and its agreement with Figure 2.5."""

import argparse
import json
import math
import time
import warnings

import numpy as np

import thesis_repro
from benchmarks import readme_model
from benchmarks.subjects import mnist_network
from benchmarks.timing import ROOT
from thesis_repro.ch2_variational.variational_fit import as_stochastic
from thesis_repro.data.examples import Examples, InputSpec
from thesis_repro.gibbs import keras_engine
from thesis_repro.gibbs.fronts import FrontSearch
from thesis_repro.gibbs.posterior import isotropic, kl_divergence
from thesis_repro.gibbs.search import Target
from thesis_repro.lab.results import Point, best_published, points_of
from thesis_repro.networks import mlp

_CLOSED_FORMS = ["isotropic", "diagonal", "skfac", "kronecker"]
# The figure and the series that each method has among the stored results.
_STORED = {
    "isotropic": ("fig2.2", "isotropic_init"),
    "diagonal": ("fig2.5", "closed_form"),
    "skfac": ("fig2.5", "skfac"),
    "kronecker": ("fig2.5", "kronecker"),
}


def against_certify(_: argparse.Namespace) -> None:
    """Print the processor time of the closed-form curves on the README's model, over certify's."""
    warnings.simplefilter("ignore")
    (x, y), test_set = thesis_repro.load_mnist()
    model, init = readme_model.untrained()
    readme_model.fit(model, x, y)
    thesis_repro.certify(model, x[:300], y[:300], init=init)  # it imports and compiles

    start = time.process_time()
    thesis_repro.certify(model, x, y, init=init, holdout=test_set)
    middle = time.process_time()
    thesis_repro.risk_complexity(model, x, y, init=init, holdout=test_set, methods=_CLOSED_FORMS)
    curves, certify = time.process_time() - middle, middle - start
    print(
        f"Closed forms: {curves:.1f} s, against {certify:.1f} s for certify: {curves / certify:.2f}"
    )


def against_figure(_: argparse.Namespace) -> None:
    """Print the curves of the thesis's MNIST-10 network beside those that chapter 2 stored.

    The two searches have different grids. So each stored best point is also computed again, at its
    own settings, with the curvature and the engine of `risk_complexity`.
    """
    trained = mnist_network()
    x, y = trained.problem.x, trained.problem.y
    model, init = mlp.build_model(trained.weights), mlp.build_model(trained.initial)
    figure = thesis_repro.risk_complexity(model, x, y, init=init, methods=_CLOSED_FORMS)
    network = as_stochastic(trained.weights, x)
    examples = Examples([x], [InputSpec("image", x.shape[1:], "float32")], y, np.arange(len(y)))
    search = FrontSearch(Target(network, trained.weights, trained.initial, examples), 0.05, seed=0)
    for method, (id, name) in _STORED.items():
        result = json.loads((ROOT / "figures" / f"{id}.json").read_text())
        stored = best_published(points_of(result, "mnist10", name))
        variance = stored["prior_variance"]
        posterior = search.family(method).posterior(stored.get("kl_weight", 1), [variance] * 3)
        kl = kl_divergence(posterior, isotropic(trained.initial, variance))
        gibbs = keras_engine.gibbs(
            network, [posterior], keras_engine.Plan(3), np.random.default_rng(0)
        )
        (again,) = keras_engine.estimate(gibbs, examples)
        risk = stored["empirical_risk"]
        error = math.sqrt(risk * (1 - risk) * 2 / again.samples)
        print(f"{method}, the least unproved bound")
        print(f"  stored: {_numbers(stored)}")
        print(f"  found:  {_numbers(best_published(figure.points[method]))}")
        print(
            f"  at the stored settings: risk {again.risk:.2%}, KL {kl:,.0f}; the risks differ by "
            f"{abs(again.risk - risk) / error:.1f} standard errors"
        )


def _numbers(point: Point) -> str:
    bound, risk = point["published_bound"], point["empirical_risk"]
    return f"{bound:.2%}, at risk {risk:.2%}, KL {point['kl']:,.0f}"
