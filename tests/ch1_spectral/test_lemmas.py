"""Chapter 1's lemmas, and the margin certificate, against simulation."""

import dataclasses
import math

import keras
import numpy as np
import pytest
from scipy import stats

from thesis_repro import spectral_complexity
from thesis_repro.bounds import Certificate, margin
from thesis_repro.ch1_spectral import margin_certificate
from thesis_repro.ch1_spectral.convnet import build_convnet
from thesis_repro.ch1_spectral.layer_noise import band_pattern
from thesis_repro.networks import mlp
from thesis_repro.networks.norms import circular_norm


def test_lemma_134_fails_as_printed_and_holds_as_corrected(rng):
    size, map_size, delta = 9, 32, 0.05
    found = np.array([circular_norm(rng.normal(size=(9, 9, 1, 1)), (32, 32)) for _ in range(600)])
    printed = 2 * size + math.sqrt(2 * math.log(2 * map_size**2 / delta))
    corrected = margin.convolution_noise(1, 1, size=size, map_size=map_size, delta=delta)
    failures = int(np.sum(found > printed))
    assert stats.binomtest(failures, 600, delta, alternative="greater").pvalue < 1e-9
    assert np.mean(found > corrected) <= delta


def test_the_dense_noise_bound_holds_and_is_not_far_off(rng):
    found = np.linalg.norm(rng.normal(size=(300, 200, 10)), 2, axis=(1, 2))
    bound = margin.dense_noise(200, 10, delta=1 / 6)
    assert np.mean(found > bound) <= 1 / 6
    assert bound < 1.2 * found.mean()


@pytest.mark.parametrize(("channels", "size"), [(1, 1), (2, 3), (3, 9)])
def test_theorem_a01_holds_and_needs_the_terms_that_lemma_137_hides(channels, size, rng):
    pattern = band_pattern(channels, size, 40)
    assert set(pattern.sum(axis=0)) == set(pattern.sum(axis=1)) == {channels * size}
    found = np.linalg.norm(rng.normal(size=(60, *pattern.shape)) * pattern, 2, axis=(1, 2))
    leading, tail = 2 * math.sqrt(channels * size), math.sqrt(2 * math.log(1 / 0.05))
    hidden = 5 * math.sqrt(math.log(len(pattern)) / math.log(1.5))
    assert np.mean(found >= 1.5 * (leading + hidden + tail)) <= 0.05
    # A diagonal pattern has the same leading term at any size, while its norm grows without limit.
    assert abs(rng.normal(size=2_000_000)).max() > 2 + tail


def forward(kernels, x):
    return mlp.activations([np.vstack([w, np.zeros(w.shape[1])]) for w in kernels], x)[-1]


def balanced_network(rng, norm=1.7):
    kernels = [rng.normal(size=shape) for shape in ((6, 8), (8, 8), (8, 3))]
    x = rng.normal(size=(200, 6))
    return [norm * w / np.linalg.norm(w, 2) for w in kernels], x / np.linalg.norm(x, axis=1)[
        :, None
    ]


@pytest.mark.parametrize("seed", range(10))
def test_lemma_133_and_the_sharper_shift_that_the_certificate_uses(seed):
    rng = np.random.default_rng(seed)
    kernels, x = balanced_network(rng)
    sizes = rng.uniform(0, 1.7 / 3, size=3)
    # Noise along the weights themselves is near the worst case.
    noise = [w + seed / 10 * rng.normal(size=w.shape) for w in kernels]
    moved = [
        w + s * u / np.linalg.norm(u, 2) for w, s, u in zip(kernels, sizes, noise, strict=True)
    ]
    shift = np.linalg.norm(forward(moved, x) - forward(kernels, x), axis=1).max()
    ours = margin.output_shift(1.0, balanced_norm=1.7, noise_norms=sizes, input_norm=1)
    assert shift <= ours <= math.e**2 * 1.7**2 * sizes.sum()


def test_the_output_shift_is_attained_by_scalars():
    found = margin.output_shift(0.1, balanced_norm=2, noise_norms=[1, 3], input_norm=5)
    assert found == pytest.approx(5 * (2.1 * 2.3 - 4))


@pytest.fixture
def certified(rng):
    model = build_convnet(keras.layers.Conv2D, (3, 4), rng, use_bias=False)
    operators = [layer.operator for layer in spectral_complexity(model).layers.values()]
    margins = rng.normal(3, 2, size=1000)
    given = {"image_shape": (32, 32, 3), "delta": 0.05, "hashes": {}}
    found = margin_certificate.certify_margins(model.get_weights(), operators, margins, **given)
    return model, operators, margins, found


def test_the_margin_certificate_by_hand(certified):
    model, operators, margins, certificate = certified
    level, deviation = certificate.inputs["margin"], certificate.inputs["deviation"]
    g = np.prod(operators) ** (1 / 3)
    noise = [
        2**0.5 * 3 * (3**0.5 + 3**0.5 + math.sqrt(2 * math.log(2 * 32**2 * 6))),
        2**0.5 * 3 * (3**0.5 + 2 + math.sqrt(2 * math.log(2 * 15**2 * 6))),
        12 + 10**0.5 + math.sqrt(2 * math.log(6)),
    ]
    assert certificate.inputs["noise_norms"] == pytest.approx(noise)
    shifts = [
        3072**0.5 * (np.prod(g + s * np.array(noise)) - g**3)
        for s in (deviation, deviation * 2**0.5)
    ]
    assert shifts[0] <= level / 4 < shifts[1]
    ranks = sum(np.sum(w**2) / n**2 for w, n in zip(model.get_weights(), operators, strict=True))
    kl = g**2 * ranks / (2 * deviation**2)
    bound = np.mean(margins <= level) + 4 * math.sqrt((kl + math.log(6000 * 81 * 21 / 0.05)) / 999)
    assert certificate.bound == pytest.approx(bound, rel=1e-5)
    assert Certificate.from_dict(certificate.to_dict()) == certificate


def test_the_certificates_noise_keeps_a_real_network_within_a_quarter_margin(certified, rng):
    model, operators, _, certificate = certified
    x, inputs = rng.integers(2, size=(20, 32, 32, 3)).astype(np.float32), certificate.inputs
    clean = model(x).numpy()
    balanced = [
        w * inputs["balanced_norm"] / n for w, n in zip(model.get_weights(), operators, strict=True)
    ]
    for _ in range(5):
        model.set_weights([w + inputs["deviation"] * rng.normal(size=w.shape) for w in balanced])
        assert np.linalg.norm(model(x) - clean, axis=1).max() <= inputs["margin"] / 4


def test_a_margin_ledger_with_too_much_noise_or_too_little_kl_is_rejected(certified):
    certificate = certified[-1]
    inputs = certificate.inputs | {"deviation": 2 * certificate.inputs["deviation"]}
    with pytest.raises(ValueError, match="quarter margin"):
        dataclasses.replace(certificate, inputs=inputs).check()
    with pytest.raises(ValueError, match="need a KL"):
        dataclasses.replace(certificate, kl=0.0).check()
