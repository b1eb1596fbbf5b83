"""Bounds a plain MNIST network by unlabelled inputs. docs/methods.md quotes what this prints."""

import tempfile
import time
from pathlib import Path

import thesis_repro
from thesis_repro.lab.sources import load_images
from thesis_repro.startup import import_tensorflow


def main() -> None:
    import_tensorflow()
    import keras
    from keras import layers

    images = load_images("mnist", None, Path(tempfile.gettempdir()))
    x, u = (pixels.reshape(-1, 784) / 255 for pixels in (images.x_train, images.x_test))
    keras.utils.set_random_seed(0)
    hidden = [layers.Dense(300, "relu") for _ in range(2)]
    model = keras.Sequential([keras.Input((784,)), *hidden, layers.Dense(10, "softmax")])
    model.compile(keras.optimizers.SGD(0.01, 0.9), "sparse_categorical_crossentropy")
    model.fit(x, images.y_train, batch_size=128, epochs=10, verbose=0)
    error = (model.predict(u, verbose=0).argmax(axis=1) != images.y_test).mean()
    print(f"Test error: {error:.2%}")
    stages = [
        [layers.Conv2D(filters, 3, padding="same"), layers.MaxPool2D(), layers.ReLU()]
        for filters in (16, 32, 64)
    ]
    moved = layers.RandomTranslation(0.09, 0.09, "constant", "nearest")
    head = [layers.Flatten(), layers.Dense(128, "relu"), layers.Dense(10)]
    convolutional = keras.Sequential([keras.Input((28, 28, 1)), moved, *sum(stages, []), *head])
    for name, surrogate in (("default", None), ("convolutional", convolutional)):
        start = time.perf_counter()
        result = thesis_repro.certify(model, x, images.y_train, unlabelled=u, surrogate=surrogate)
        (found,) = result.certificates
        print(
            f"{name}: bound {found.bound:.3%}, surrogate's error {found.empirical_risk:.2%}, "
            f"disagreement {found.inputs['disagreement']:.2%}, {time.perf_counter() - start:.0f} s",
            flush=True,
        )


if __name__ == "__main__":
    main()
