"""Dziugaite and Roy's setting of 2017, in which they prove an error of at most 16.1%.

The task is MNIST's digits 0 to 4 against 5 to 9. The network is 784-600-2, the bound is on 55,000
images, and delta is 0.035. The prior sees no data. Its shape, the variances and the schedule were
chosen on MNIST's other 15,000 images.
"""

import keras
import numpy as np
from keras import layers

import thesis_repro

EPOCHS, BATCH_SIZE, VOTERS = 10, 250, 20

(images, digits), _ = thesis_repro.load_mnist()
x, y = images[:55_000].reshape(-1, 784) / np.float32(255), digits[:55_000] // 5

keras.utils.set_random_seed(0)
model = keras.Sequential([keras.Input((784,)), layers.Dense(600, "relu"), layers.Dense(2)])

# In the prior, a few hidden units vote for one class each, and the others have no say. The KL that
# the bound can afford is then enough for each voter to learn a feature.
votes = np.zeros((600, 2))
votes[:VOTERS] = np.resize([[0.3, -0.3], [-0.3, 0.3]], (VOTERS, 2))
model.layers[-1].set_weights([votes, np.zeros(2)])

learner = thesis_repro.PacBayesModel(model, n=len(x), prior_variance=[2**-8, 2**-16])
rate = keras.optimizers.schedules.CosineDecay(0.002, EPOCHS * len(x) // BATCH_SIZE)
learner.compile(keras.optimizers.Adam(rate))
learner.fit(x, y, batch_size=BATCH_SIZE, epochs=EPOCHS, verbose=2)

result = learner.certify(x, y, delta=0.035)
print(result)
result.save("results/dziugaite_roy")
