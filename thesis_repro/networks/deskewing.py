"""Puts handwriting upright, by each image's own moments."""

import tensorflow as tf

_HEIGHT = 0.21  # the ink's standard deviation, as a share of the side
_ASPECT = 0.7


def deskewed(images: tf.Tensor) -> tf.Tensor:
    """Return the images centred, without slant, of one height, and half way to one width.

    The background must be 0.
    """
    height, width = images.shape[1:3]
    ink = tf.reduce_sum(tf.abs(images), axis=3) + 1e-12
    ink /= tf.reduce_sum(ink, (1, 2), keepdims=True)

    def mean(values: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(ink * values, (1, 2), keepdims=True)

    rows, columns = tf.range(height, dtype=tf.float32)[:, None], tf.range(width, dtype=tf.float32)
    row, column = mean(rows), mean(columns)
    # A pixel has a size of its own, which keeps a single dot or a straight line finite.
    row_variance = mean((rows - row) ** 2) + 1 / 12
    slant = mean((rows - row) * (columns - column)) / row_variance
    column_variance = mean((columns - column - slant * (rows - row)) ** 2) + 1 / 12
    down = tf.sqrt(row_variance) / (_HEIGHT * height)
    across = down * tf.sqrt(tf.sqrt(column_variance / row_variance) / _ASPECT)
    top = row - down * (height - 1) / 2
    left = column - across * (width - 1) / 2 + slant * (top - row)
    zero = tf.zeros_like(row)
    sources = tf.concat([across, slant * down, left, zero, down, top, zero, zero], axis=2)[:, 0]
    return tf.ensure_shape(
        tf.raw_ops.ImageProjectiveTransformV3(
            images=images,
            transforms=sources,
            output_shape=(height, width),
            fill_value=0.0,
            interpolation="BILINEAR",
        ),
        images.shape,
    )
