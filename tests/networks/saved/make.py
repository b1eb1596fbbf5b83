"""Writes this folder's models in the installed Keras. Run it once on each stack."""

from pathlib import Path

import keras
import numpy as np

if __name__ == "__main__":
    # Keras stores a function's bytecode with its file's path, and this one has no file.
    identity = keras.layers.Lambda(eval("lambda x: x"))
    for name, parts in (("plain", []), ("lambda", [identity])):
        model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(2), *parts])
        model.set_weights([np.array([[1, 2], [3, 4]]), np.array([5, 6])])
        for suffix in ("keras", "h5"):
            model.save(str(Path(__file__).with_name(f"{name}{keras.__version__[0]}.{suffix}")))
