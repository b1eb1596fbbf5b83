"""A network that has learnt from all the labelled data, certified with unlabelled inputs."""

import keras
from keras import layers

import thesis_repro

(x, y), (unlabelled, _) = thesis_repro.load_mnist()

front = [keras.Input((28, 28)), layers.Rescaling(1 / 255), layers.Flatten()]
model = keras.Sequential([*front, layers.Dense(200, "relu"), layers.Dense(10, "softmax")])
model.compile("adam", "sparse_categorical_crossentropy")
model.fit(x, y, batch_size=128, epochs=5, verbose=0)

result = thesis_repro.certify(model, x, y, unlabelled=unlabelled)
print(result)
result.save("results/own_network")
