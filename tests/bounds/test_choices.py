"""The shares of delta that all the outcomes of one choice get must sum to at most 1."""

import itertools
from fractions import Fraction

import pytest

from thesis_repro.bounds import choices
from thesis_repro.bounds.unions import event_count


def total_share(all_unions):
    return sum(Fraction(1, event_count("sample", unions)) for unions in all_unions)


@pytest.mark.parametrize("layers", [1, 2, 5])
def test_every_set_of_frozen_layers_is_paid_for(layers):
    sets = [s for size in range(layers + 1) for s in itertools.combinations(range(layers), size)]
    assert 0.5 < total_share(choices.frozen_unions(frozen, layers) for frozen in sets) <= 1


@pytest.mark.parametrize("layers", [1, 2, 3])
def test_every_size_of_the_vocabularies_is_paid_for(layers):
    sizes = itertools.product([None, *range(-8, 9)], repeat=layers)
    assert 0.5 < total_share(choices.size_unions(spare) for spare in sizes) <= 1


def test_every_design_is_paid_for():
    designs = ([choices.design_union(number)] for number in range(1, 100))
    assert total_share(designs) == Fraction(99, 100)


def test_a_variance_off_the_grid_is_refused():
    with pytest.raises(ValueError, match="not on its declared grid"):
        choices.variance_unions([0.3])
