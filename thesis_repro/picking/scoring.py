"""Score the candidates with a finished network, each in the slot that its key names."""

import numpy as np

from thesis_repro.data.examples import Examples
from thesis_repro.picking.candidates import Candidates
from thesis_repro.predictors.keras_model import KerasPredictor

_LARGEST_BLOCK = 256


def block_size_for(network: KerasPredictor, examples: Examples) -> int:
    """Return the power of two that a network scores at once. Only the inputs' shapes decide it."""
    fitting = network.chunk_size(network.probe(network.blank_inputs(examples.shapes)))
    return min(_LARGEST_BLOCK, 1 << (fitting.bit_length() - 1))


def scores_of(network: KerasPredictor, candidates: Candidates) -> np.ndarray:
    """Return the scores of the whole network on each candidate's judged row."""
    judged = candidates.judged
    size = block_size_for(network, judged)
    layout, scorer = candidates.pool.layout(size), network.block_scorer(judged, size)
    return layout.map(lambda places: np.asarray(scorer.scores(judged.subset(places))))
