"""Each public bound takes arrays, and gives for each element what that element alone gives."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from thesis_repro import bounds

_PAC_BAYES = {"kl": 30.0, "n": 1000, "delta": 0.05}
# For each function, its positional arguments and its named ones.
CALLS = {
    "binary_kl": ([0.1, 0.3], {}),
    "kl_inverse": ([0.1, 0.02], {}),
    "monte_carlo_bound": ([0.1], {"samples": 1000, "delta": 0.05}),
    "master_bound": ([0.1], _PAC_BAYES | {"max_information": 2.0}),
    "mcallester_bound": ([0.1], _PAC_BAYES),
    "catoni_bound": ([0.1], _PAC_BAYES | {"beta": 0.5}),
    "margin_bound": ([0.1], _PAC_BAYES),
    "private_prior_bound": ([0.1], _PAC_BAYES | {"epsilon": 0.1}),
    "comparator_bound": ([0.1], _PAC_BAYES | {"log_moment": 4.0, "comparator": bounds.binary_kl}),
    "lever_bound": ([0.1], {"inverse_temperature": 50.0, "n": 1000, "delta": 0.05}),
    "gibbs_epsilon": ([50.0], {"n": 1000, "loss_range": 0.5}),
    "holdout_bound": ([30], {"n": 1000, "delta": 0.05}),
    "compression_bound": ([30], {"n": 1000, "delta": 0.05}),
    "holdout_proves": ([30], {"n": 1000, "rate": 0.06, "delta": 0.05}),
}


def test_no_function_is_left_out():
    assert {*CALLS, "Certificate"} == set(bounds.__all__)


@pytest.mark.parametrize("name", CALLS)
def test_any_argument_broadcasts_against_the_first(name):
    function, ((first, *rest), named) = getattr(bounds, name), CALLS[name]
    assert type(function(first, *rest, **named)) in (float, bool)
    column = np.array([[0], [first], [2 * first]])
    for key, value in [*enumerate(rest), *named.items()]:
        if callable(value):
            continue

        def call(risk, other, key=key):
            if isinstance(key, int):
                return function(risk, other)
            return function(risk, *rest, **named | {key: other})

        row = [value, 2 * value]
        expected = [[call(risk.item(), other) for other in row] for risk in column[:, 0]]
        found = call(column, row)
        assert found.dtype == np.array(expected).dtype
        np.testing.assert_array_equal(found, expected, strict=True)


def test_single_precision_is_widened_before_any_arithmetic():
    risks, kl = np.float32([0.1, 0.7]), np.float32([1234.5, 0.1])
    found = bounds.mcallester_bound(risks, kl=kl, n=np.int32([2**30, 2**31 - 1]), delta=0.05)
    exact = risks.astype(float) + np.sqrt(
        (kl.astype(float) + np.log(40 * np.array([2.0**30, 2.0**31 - 1]))) / [2**31 - 1, 2**32 - 3]
    )
    assert np.all(found >= exact)
    np.testing.assert_allclose(found, exact, rtol=1e-14)


def test_other_containers_and_shapes():
    alone = bounds.kl_inverse(0.1, 0.02)
    assert type(bounds.kl_inverse(np.array(0.1), np.float64(0.02))) is float
    assert bounds.kl_inverse(pd.Series([0.1], index=[7]), budget=(0.02,)).tolist() == [alone]
    assert bounds.kl_inverse(np.empty((0, 3)), 0.02).shape == (0, 3)
    assert np.all(np.diff(bounds.holdout_bound(range(4), n=50, delta=0.05)) > 0)


def test_one_bad_element_or_shape_is_refused():
    with pytest.raises(ValueError, match="risk must lie in .* not nan"):
        bounds.kl_inverse([0.1, np.nan], 0.02)
    with pytest.raises(ValueError, match=r"master_bound cannot .* \(2,\), \(3,\)"):
        bounds.master_bound([0.1, 0.2], kl=[1, 2, 3], n=100, delta=0.05)


def test_arrays_need_no_tensorflow():
    script = (
        "import sys, thesis_repro; thesis_repro.bounds.kl_inverse([0.1, 0.2], 0.1);"
        "assert not {'tensorflow', 'keras', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
