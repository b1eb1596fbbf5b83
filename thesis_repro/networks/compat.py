"""The differences between Keras versions, decided by what is installed."""

import keras

# Keras 2 still has optimizers with fused kernels, which are faster on a CPU for large layers.
FUSED = keras.optimizers.legacy if keras.__version__.startswith("2.") else keras.optimizers
