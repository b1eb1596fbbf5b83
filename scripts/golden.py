"""Records what a quick run of everything gives, to show that a refactoring changes no number.

    python scripts/golden.py record FOLDER [DATA_DIR]
    python scripts/golden.py compare BEFORE AFTER

Rounding differs between machines, so record both folders on one.
"""

import json
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import thesis_repro
from thesis_repro.cli.main import main

_UNSTEADY = {"seconds", "total_seconds", "tableB.5.csv", "tableB.5.tex", "versions"}
_SHAPES = {"cifar10": (32, 32, 3), "fashion": (28, 28)}


def record_entries(folder: Path, data_dir: Path | None) -> None:
    """A data set that `data_dir` lacks gets a generated stand-in."""
    data, rng = folder / "data", np.random.default_rng(0)
    data.mkdir(parents=True)
    for name, shape in _SHAPES.items():
        if data_dir and (data_dir / f"{name}.npz").exists():
            (data / f"{name}.npz").symlink_to((data_dir / f"{name}.npz").resolve())
            continue
        splits: dict[str, Any] = {}
        for split, size in (("train", 6000), ("test", 1000)):
            splits[f"y_{split}"] = labels = rng.integers(10, size=size)
            splits[f"x_{split}"] = (rng.integers(100, size=(*shape[::-1], size)) + 15 * labels).T
        np.savez(data / f"{name}.npz", **splits)
    places = [f"--out={folder}", f"--data_dir={data}", f"--cache_dir={folder / 'cache'}"]
    if status := main(["reproduce", "all", "--quick", *places]):
        sys.exit(status)


def record_calls(folder: Path) -> None:
    import keras
    from keras import layers

    bodies = {
        "linear": lambda: [layers.Flatten()],
        "dense": lambda: [layers.Flatten(), layers.Dense(8, "relu")],
        "conv": lambda: [layers.Conv1D(3, 2), layers.BatchNormalization(), layers.Flatten()],
        "blocks": lambda: [layers.Dense(3), layers.Flatten(), layers.LayerNormalization()],
    }
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=500)
    x = (rng.normal(size=(500, 8)) + 2 * np.eye(8)[y]).reshape(-1, 4, 2).astype(np.float32)
    for name, body in bodies.items():
        keras.utils.set_random_seed(0)
        model, init = (
            keras.Sequential([keras.Input((4, 2)), *body(), layers.Dense(3)]) for _ in "ab"
        )
        model.set_weights(init.get_weights())
        model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
        model.fit(x[:400], y[:400], epochs=20, verbose=0)
        given = {"init": init, "prior": init, "prior_rows": range(100)}
        results = {
            "zero": thesis_repro.certify(model, x[:400], y[:400]),
            "all": thesis_repro.certify(
                model, x[:400], y[:400], holdout=(x[400:], y[400:]), **given
            ),
        }
        for kind in ("init", "prefix", "private"):
            results[kind] = thesis_repro.train(model, x, y, prior_kind=kind, epochs=3)
        for call, result in results.items():
            (folder / f"call.{name}.{call}.json").write_text(json.dumps(result.to_dict()))


def record_other_calls(folder: Path) -> None:
    """Record the calls with other losses, classes, groups, draws, tables and saved predictions."""
    import keras
    import pandas as pd

    rng = np.random.default_rng(1)
    y = rng.integers(3, size=900)
    x = (rng.normal(size=(900, 8)) + 2 * np.eye(8)[y]).astype(np.float32)
    x[880:] = x[860:880]
    keras.utils.set_random_seed(0)
    model, init = (keras.Sequential([keras.Input((8,)), keras.layers.Dense(3)]) for _ in "ab")
    model.set_weights(init.get_weights())
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    model.fit(x[:500], y[:500], epochs=20, verbose=0)
    scores, training, test = (
        model.predict(x[500:], verbose=0),
        (x[:500], y[:500]),
        (x[500:], y[500:]),
    )
    table = pd.DataFrame(x[:500]).add_prefix("c").assign(kind=rng.choice(["a", "b"], 500))
    costs, groups = [[0, 1, 2], [1, 0, 1], [2, 1, 0]], np.arange(500) // 2
    certify, train = thesis_repro.certify, thesis_repro.train
    results = {
        "holdout": certify(model, holdout=test, per_class=True),
        "predictions": certify(scores, holdout=test, loss="top_k:2"),
        "blind": certify(scores.argmax(axis=1), holdout=(None, y[500:])),
        "costs": certify(model, *training, holdout=test, init=init, loss=costs),
        "draws": certify(model, *training, init=init, draws=3, per_class=True),
        "unlabelled": certify(model, *training, unlabelled=x[500:]),
        "groups": train(model, *training, groups=groups, epochs=3),
        "private": train(model, *training, prior_kind="private", epochs=3, draws=2, per_class=True),
        "init": train(model, *training, prior_kind="init", epochs=3, class_weight="balanced"),
        "table": train(None, table, y[:500], draws=2),
        "images": train(None, rng.random((200, 12, 12, 1)), y[:200], epochs=1),
    }
    for name, result in results.items():
        content = result.to_dict() | {"summary": str(result)}
        (folder / f"other.{name}.json").write_text(json.dumps(content))


def differences(before: Any, after: Any, place: str) -> Iterator[str]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in sorted({*before, *after} - _UNSTEADY):
            pair = before.get(key, "absent"), after.get(key, "absent")
            yield from differences(*pair, f"{place}/{key}")
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for index, pair in enumerate(zip(before, after, strict=True)):
            yield from differences(*pair, f"{place}/{index}")
    elif before != after:
        yield f"{place}: {str(before)[:60]} became {str(after)[:60]}"


def read(folder: Path) -> dict[str, Any]:
    tables = {
        path.name: path.read_text() for path in (*folder.glob("*.csv"), *folder.glob("*.tex"))
    }
    return tables | {path.name: json.loads(path.read_text()) for path in folder.glob("*.json")}


if __name__ == "__main__":
    command, first, *second = sys.argv[1], *map(Path, sys.argv[2:])
    if command == "record":
        warnings.simplefilter("ignore")
        record_entries(first, second[0] if second else None)
        record_calls(first)
        record_other_calls(first)
    else:
        found = list(differences(read(first), read(second[0]), ""))
        print(*found, f"{len(found)} differences in {len(read(first))} files", sep="\n")
        sys.exit(bool(found))
