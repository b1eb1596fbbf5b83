import json

import numpy as np
import pytest

TINY = [
    "--quick",
    "--train_size=600",
    "--test_size=200",
    "--mnist_hidden=12,12",
    "--cifar_hidden=16,16",
    "--cifar_rate=0.0001",
    "--invariance_size=100",
    "--invariance_channels=2,2",
    "--invariance_conv_epochs=2",
    "--invariance_local_epochs=2",
    "--random_labels_size=100",
    "--random_labels_epochs=2",
    "--random_labels_fractions=1",
    "--scrambling_size=100",
    "--learnt_datasets=mnist2",
    "--learnt_steps=20",
    "--dead_datasets=cifar10",
    "--steepest_variance_factors=1",
    "--paths_fractions=0.5",
    "--dp_mnist_steps=10",
    "--dp_cifar_steps=5",
    "--dp_noise_points=2",
    "--tuned_steps=5",
    "--screen_widenings=0",
    "--vi_mnist_deviation_points=1",
    "--vi_cifar_deviation_points=1",
    "--synthetic_dimensions=1,4",
    "--synthetic_steps=20",
    "--synthetic_trials=1",
    "--talk_tasks=fashion_lenet",
    "--talk_size=100",
    "--sgd_epochs=1",
    "--prefix_fractions=0.5",
    "--prefix_samples=100",
    "--distance_fractions=0.5",
    "--sgld_steps=8",
    "--ablation_seeds=1",
    "--records_datasets=fashion10",
    "--records_methods=data_free,private,prefix",
    "--records_size=100",
    "--records_scale=0.05",
]


@pytest.fixture(scope="session")
def tiny_flags(tmp_path_factory):
    """Smaller than --quick, with generated stand-ins for the data sets that do not ship."""
    folder, rng = tmp_path_factory.mktemp("stand-ins"), np.random.default_rng(0)
    for name, shape in (("cifar10", (32, 32, 3)), ("fashion", (28, 28))):
        splits = {}
        for split, size in (("train", 600), ("test", 200)):
            splits[f"y_{split}"] = labels = rng.integers(10, size=size)
            splits[f"x_{split}"] = (rng.integers(100, size=(*shape[::-1], size)) + 15 * labels).T
        np.savez(folder / f"{name}.npz", **splits)
    return [*TINY, f"--data_dir={folder}"]


@pytest.fixture(scope="session")
def numbers():
    """Reads a result without its running time."""
    return lambda path: json.loads(path.read_text()) | {"seconds": None}
