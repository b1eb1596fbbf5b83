"""How the time and the memory of `certify` grow with the data, for each way of reading it."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import keras
import numpy as np
from PIL import Image

from benchmarks.timing import Run, Skipped, environment

SIZES, SHAPE = (50_000, 500_000), (28, 28, 1)
_COMMAND = ["-m", "thesis_repro", "certify", "--model=model.keras", "--init=init.keras"]
_STREAM = f"""
import keras, numpy, tensorflow as tf, thesis_repro
x = tf.data.FixedLengthRecordDataset("x.npy", 4 * 784, header_bytes=128).batch(500)
x = x.map(lambda rows: tf.reshape(tf.io.decode_raw(rows, tf.float32), (-1, *{SHAPE})))
y = tf.data.Dataset.from_tensor_slices(numpy.load("y.npy")).batch(500)
model, init = map(keras.models.load_model, ("model.keras", "init.keras"))
thesis_repro.certify(model, tf.data.Dataset.zip(x, y), init=init)
"""
FORMS = {
    "arrays on disk": [*_COMMAND, "--data=x.npy,y.npy"],
    "tf.data": ["-c", _STREAM],
    "a folder of images": [*_COMMAND, "--data=images"],
}


def scale(options: argparse.Namespace) -> None:
    runs = []
    for size in SIZES:
        with tempfile.TemporaryDirectory() as name:
            write_examples(Path(name), size)
            runs.append({form: _measured(program, Path(name)) for form, program in FORMS.items()})
    for form in FORMS:
        few, many = (each[form] for each in runs)
        growth = 1e9 * (many.gigabytes - few.gigabytes) / (SIZES[1] - SIZES[0])
        print(
            f"{form}: {few.seconds:.0f} s and {few.gigabytes:.2f} GB, then {many.seconds:.0f} s "
            f"and {many.gigabytes:.2f} GB: {many.seconds / few.seconds:.1f} times as long, and "
            f"{growth:.0f} bytes for each further example"
        )


def write_examples(folder: Path, size: int) -> None:
    """Write noise that is brighter in one class, as arrays and as images, and a linear model."""
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=size)
    np.save(folder / "y.npy", y)
    x = np.lib.format.open_memmap(folder / "x.npy", "w+", np.float32, (size, *SHAPE))
    for label in "01":
        (folder / "images" / label).mkdir(parents=True)
    for row, label in enumerate(y):
        x[row] = pixels = rng.integers(240, size=SHAPE, dtype=np.uint8) + np.uint8(8 * label)
        Image.fromarray(pixels[..., 0]).save(folder / f"images/{label}/{row}.png", compress_level=0)
    x.flush()
    keras.utils.set_random_seed(0)
    layers = keras.layers.Rescaling(1 / 128, -1), keras.layers.Flatten(), keras.layers.Dense(2)
    model = keras.Sequential([keras.Input(SHAPE), *layers])
    model.save(str(folder / "init.keras"))
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    model.fit(x[:10_000], y[:10_000], epochs=3, verbose=0)
    model.save(str(folder / "model.keras"))


def _measured(program: list[str], folder: Path) -> Run:
    """GNU time starts it, since a child of this process would inherit its peak memory."""
    timed, start = ["time", "--format=%M", sys.executable, *program], time.perf_counter()
    done = subprocess.run(timed, cwd=folder, env=environment(None), capture_output=True, text=True)
    if done.returncode:
        raise Skipped(done.stderr.strip()[-300:])
    return Run(time.perf_counter() - start, 1024e-9 * int(done.stderr.split()[-1]))
