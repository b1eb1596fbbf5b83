"""This module has the Parseval step (Cisse et al. 2017) of the author's public scripts."""

import keras
import tensorflow as tf


def parseval_step(model: keras.Sequential, size: float) -> None:
    """Move every kernel towards singular values of 1: W <- W + size * (W - W W^T W).

    As in those scripts, a convolution counts as a matrix with one column for each input channel,
    and a locally connected layer as one matrix for each position.
    """
    for layer in model.layers:
        if not size or not hasattr(layer, "kernel"):
            continue
        matrix = tf.convert_to_tensor(layer.kernel)
        is_shared = isinstance(layer, keras.layers.Conv2D)
        if is_shared:
            turned = tf.linalg.matrix_transpose(matrix)
            matrix = tf.reshape(turned, (-1, turned.shape[-1]))
        excess = matrix @ tf.matmul(matrix, matrix, transpose_a=True) - matrix
        if is_shared:
            excess = tf.linalg.matrix_transpose(tf.reshape(excess, turned.shape))
        layer.kernel.assign_sub(size * excess)
