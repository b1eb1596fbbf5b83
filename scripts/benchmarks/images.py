"""The whole `certify` command on a folder of small images, beside that of an earlier commit."""

import argparse
import tempfile
import time
from pathlib import Path

import keras
import numpy as np

from benchmarks.scale import SHAPE, write_examples
from benchmarks.timing import Run, run_command
from thesis_repro.store.files import read_json

COUNT = 100_000
_ARGUMENTS = ["certify", "--model=model.keras", "--init=init.keras"]


def images(options: argparse.Namespace) -> None:
    """Print the command's time and bound in both versions, and the time of Keras's loader."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_examples(folder, COUNT)
        for part in "xy":
            np.save(folder / f"few_{part}.npy", np.load(folder / f"{part}.npy", "r")[:500])
        before, bound_before = _certify(folder, options.against)
        now, bound_now = _certify(folder, None)
        reading = _seconds_in_keras(folder / "images")
    print(
        f"{COUNT:,} images: {now.seconds:.1f} s and {now.gigabytes:.1f} GB, against "
        f"{before.seconds:.1f} s for {options.against}: {now.seconds / before.seconds:.2f}\n"
        f"  the bound: {bound_now:.3%}, against {bound_before:.3%}\n"
        f"  Keras's loader reads the files once in {reading:.1f} s, so the whole command takes "
        f"{now.seconds / reading:.2f} times that"
    )


def _certify(folder: Path, commit: str | None) -> tuple[Run, float]:
    """Return the cost of the command in this commit or the working tree, and its least bound."""
    out = folder / ("before" if commit else "now")
    # The first run compiles the kernels.
    run_command([*_ARGUMENTS, "--data=few_x.npy,few_y.npy", f"--out={out}-few"], commit, folder)
    _warm(folder / "images")
    run = run_command([*_ARGUMENTS, "--data=images", f"--out={out}"], commit, folder)
    certificates = read_json(out / "certificate.json")["certificates"]
    return run, min(certificate["bound"] for certificate in certificates)


def _seconds_in_keras(folder: Path) -> float:
    """Return the time that Keras's loader takes to list the images and decode each of them."""
    _warm(folder)
    start = time.perf_counter()
    for _ in keras.utils.image_dataset_from_directory(
        folder, color_mode="grayscale", image_size=SHAPE[:2], batch_size=500, shuffle=False
    ):
        pass
    return time.perf_counter() - start


def _warm(folder: Path) -> None:
    """Read every image, so that each contestant finds them in the system's cache."""
    for path in folder.glob("*/*"):
        path.read_bytes()
