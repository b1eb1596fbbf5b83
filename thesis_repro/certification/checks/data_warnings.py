"""These notes say what was put right in the data. No bound is in doubt because of them."""

from collections.abc import Mapping

from thesis_repro.data.duplicates import IF_COPIES, Sample, if_honest
from thesis_repro.data.examples import Examples
from thesis_repro.predictors.protocol import Predictor

_ROWS = {
    "model": "held-out rows",
    "prior": "of the rows that were set aside for the bound",
    "surrogate": "of the rows that were set aside to test the surrogate",
    "unlabelled": "unlabelled rows",
}
_LEARNERS = {"model": "model", "surrogate": "surrogate", "unlabelled": "model"}


def about_samples(samples: Mapping[str, Sample]) -> list[str]:
    """Return a note for each sample that has copies, which says how they were counted.

    The samples go by what they are for: the `model`, a kind of prior, or a comparison.
    """
    found = []
    for kind, sample in samples.items():
        if not sample.has_copies:
            continue
        rows, facts = _ROWS.get(kind, "rows"), []
        repeated = sample.examples.rows[sample.is_repeat]
        if len(repeated):
            facts.append(
                f"{len(repeated):,} {rows} are copies or near-copies of others among them, such "
                f"as row {repeated.min()}. Copies count once, so n is {sample.n:,}."
            )
        if sample.is_echo.any():
            facts.append(
                f"{sample.is_echo.sum():,} {rows} are copies or near-copies within a group."
            )
        if sample.is_seen.any():
            facts.append(
                f"{sample.is_seen.sum():,} {rows} are copies or near-copies of rows that the "
                f"{_LEARNERS.get(kind, 'prior')} saw, and count as errors."
            )
        found.append(" ".join([*facts, if_honest(), IF_COPIES]))
    return found


def about_gaps(predictor: Predictor, *sets: Examples) -> list[str]:
    """Return a note on the first of these sets that has gaps which the model does not fill."""
    for examples in sets:
        holed = examples.subset(predictor.unfilled(examples))
        if holed:
            return [
                f"{len(holed):,} rows have gaps (missing values), such as row {holed.rows[0]}. "
                "The model does not fill them, so those rows count as errors. `train` makes a "
                "model that fills gaps, if the rows that it learns from have any."
            ]
    return []
