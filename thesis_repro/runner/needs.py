"""This module names the data sets that an entry can need, as `list` prints them."""

MNIST, CIFAR, BOTH, NO_DATA = "MNIST", "CIFAR-10", "MNIST, CIFAR-10", "nothing"
GREYS, EVERY = "MNIST, Fashion-MNIST", "MNIST, Fashion-MNIST, CIFAR-10"
