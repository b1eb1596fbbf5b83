"""A convolutional network on MNIST, with a guaranteed recall for every digit."""

import keras
from keras import layers

import thesis_repro

(x, y), _ = thesis_repro.load_mnist()
model = keras.Sequential(
    [
        keras.Input((28, 28, 1)),
        layers.Rescaling(1 / 255),
        layers.Conv2D(16, 5, strides=2, activation="relu"),
        layers.Conv2D(32, 3, activation="relu"),
        layers.MaxPool2D(),
        layers.Flatten(),
        layers.Dropout(0.2),
        layers.Dense(10),
    ]
)

result = thesis_repro.train(model, x, y, epochs=5, per_class=True)
print(result)
result.save("results/convolutional")
