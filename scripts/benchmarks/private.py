"""DP-SGD, against an earlier commit and against other libraries."""

import argparse
import contextlib
import sys
from pathlib import Path

import joblib
import keras

from benchmarks.subjects import MNIST, SMALL_CONVNET, mnist_network, workspace
from benchmarks.timing import Skipped, median_seconds, over_products, serving, training
from thesis_repro.bounds.privacy import Mechanism
from thesis_repro.dp.sgd import Recipe
from thesis_repro.lab.private_dense import train_privately
from thesis_repro.networks import compat, mlp

_HERE = Path(__file__).parent
_BATCH, _EPOCH = 250, 40  # as in the two programs beside this one
_MODES = ("ghost", "hooks", "ew", "functorch")


def convolutional_epoch(options: argparse.Namespace) -> None:
    program = _ours("convolutional", _EPOCH)
    with serving(program, options.against) as before, serving(program) as now:
        seconds = median_seconds({"before": before, "now": now})
    print(
        f"Convolutional DP-SGD epoch: {seconds['now']:.2f} s, against {seconds['before']:.2f} s "
        f"for {options.against}: {seconds['now'] / seconds['before']:.3f}; "
        f"{over_products(seconds['now'], _EPOCH * _BATCH * training(SMALL_CONVNET))}"
    )


def against_opacus(options: argparse.Namespace) -> None:
    if not options.opacus:
        raise Skipped("--opacus names no Python")
    for kind, layers in (("dense", MNIST), ("convolutional", SMALL_CONVNET)):
        modes = [*_MODES, *(f"{mode}+channels_last" for mode in _MODES if kind != "dense")]
        cores = joblib.cpu_count()
        trials = {mode: _trial(_opacus(options, kind, 2, mode, cores)) for mode in modes}
        mode = min(trials, key=lambda mode: trials[mode])
        programs = {f"{n} threads": _opacus(options, kind, _EPOCH, mode, n) for n in {1, cores}}
        with contextlib.ExitStack() as stack:
            programs["ours"] = _ours(kind, _EPOCH)
            tasks = {name: stack.enter_context(serving(each)) for name, each in programs.items()}
            seconds = {name: each / _EPOCH for name, each in median_seconds(tasks, 5).items()}
        ours, best = seconds.pop("ours"), min(seconds, key=lambda name: seconds[name])
        print(
            f"DP-SGD step, {kind}: {ours * 1000:.1f} ms, against {seconds[best] * 1000:.1f} ms for "
            f"Opacus ({mode}, {best}): {ours / seconds[best]:.2f}; "
            f"{over_products(ours, _BATCH * training(layers))}"
        )


def _ours(kind: str, steps: int) -> list[str]:
    return [sys.executable, str(_HERE / "our_steps.py"), kind, str(steps)]


def _opacus(options: argparse.Namespace, *arguments: object) -> list[str]:
    return [options.opacus, str(_HERE / "opacus_steps.py"), *map(str, arguments)]


def _trial(program: list[str]) -> float:
    with serving(program) as task:
        return median_seconds({"": task}, 2)[""]


def against_keras_optimizer(_: argparse.Namespace) -> None:
    space, network = workspace(), mnist_network()
    if not compat.HAS_TF_PRIVACY:
        raise Skipped("only the thesis stack has TF-Privacy to compare with")
    from tensorflow_privacy.privacy.optimizers.dp_optimizer_keras import DPKerasSGDOptimizer

    x, y, batch, steps = network.problem.x, network.problem.y, 250, 200
    recipe = Recipe(Mechanism(3.0, batch / len(y), steps), rate=0.15)
    model = mlp.build_model(network.initial)
    model.compile(
        DPKerasSGDOptimizer(recipe.clip, 3.0, num_microbatches=batch, learning_rate=recipe.rate),
        keras.losses.SparseCategoricalCrossentropy(from_logits=True, reduction="none"),
    )
    seconds = median_seconds(
        {
            "ours": lambda: train_privately(
                network.initial, x, y, recipe, space.random("benchmark")
            ),
            "chapter 3": lambda: train_privately(
                network.initial, x, y, recipe, space.random("benchmark"), engine="tf_privacy"
            ),
            "theirs": lambda: model.train_on_batch(x[:batch], y[:batch]),
        }
    )
    ours, theirs = seconds["ours"] / steps, seconds["theirs"]
    print(
        f"DP-SGD step on {batch} examples: {ours * 1000:.1f} ms, against {theirs * 1000:.0f} ms "
        f"for DPKerasSGDOptimizer: {theirs / ours:.0f} times faster"
    )
    clipping = seconds["chapter 3"] / steps
    print(
        f"With --dp_engine=tf_privacy: {clipping * 1000:.1f} ms, "
        f"which is {clipping / ours:.2f} times ours"
    )
