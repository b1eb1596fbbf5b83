"""The networks that are timed, and the multiplications of each layer for one example."""

import functools

from thesis_repro.cli.flags import parse
from thesis_repro.lab.networks import TrainedNetwork, trained_network
from thesis_repro.lab.problems import load_problem
from thesis_repro.lab.workspace import Workspace

MNIST = (784 * 300, 300 * 300, 300 * 10)
CIFAR = (3072 * 200, 200 * 200, 200 * 10)
CONVNET = (30**2 * 27 * 32, 13**2 * 288 * 64, 2304 * 10)
LENET = (24**2 * 25 * 20, 8**2 * 500 * 50, 800 * 500, 500 * 10)
SMALL_CONVNET = (14**2 * 64 * 16, 5**2 * 256 * 32, 512 * 32, 32 * 10)


@functools.cache
def workspace() -> Workspace:
    return Workspace(parse([]).cache_dir)


@functools.cache
def mnist_network() -> TrainedNetwork:
    return trained_network(workspace(), load_problem(workspace(), "mnist10"))
