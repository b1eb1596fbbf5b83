"""Warnings about data that looks wrong, where nothing can be shown."""

from collections.abc import Mapping

import numpy as np
from scipy import special

from thesis_repro.data.copies import Sample
from thesis_repro.data.examples import Examples
from thesis_repro.networks.classifier import Classifier

_ROWS = {
    "model": "held-out rows",
    "prior": "rows outside the prior's",
    "surrogate": "rows outside the surrogate's",
    "unlabelled": "unlabelled rows",
}
IF_HONEST = "If equal rows are honest repeats, as in a survey, say --repeats=independent."
IF_COPIES = "If they were oversampled or augmented, give the data from before that step."


def about_split(seen: Examples, unseen: Examples) -> list[str]:
    if seen.y.ndim > 1:
        return []
    seen, unseen = seen.one_row_each(), unseen.one_row_each()
    is_priors = np.arange(len(seen) + len(unseen)) < len(seen)
    from scipy import stats  # it is slow to import

    counts = stats.contingency.crosstab(is_priors, np.r_[seen.labels(), unseen.labels()]).count
    if min(counts.shape) < 2 or stats.chi2_contingency(counts).pvalue > 1e-6:
        return []
    return [
        "The prior's rows have other shares of the classes than the rest. If the data was sorted, "
        "no bound on the rest holds: choose the prior's rows at random."
    ]


def about_samples(samples: Mapping[str, Sample]) -> list[str]:
    """They go by what they are a sample for: the `model`, a kind of prior, or a comparison."""
    found = []
    for kind, sample in samples.items():
        rows = _ROWS.get(kind, "rows")
        repeated, seen = sample.examples.rows[sample.is_repeat], int(sample.is_seen.sum())
        facts = []
        if len(repeated):
            facts.append(f"{len(repeated):,} {rows} are copies or near-copies of others among them")
            facts[-1] += f", such as row {repeated.min()}, so n is {sample.n:,}."
        if sample.is_echo.any():
            facts.append(
                f"{sample.is_echo.sum():,} {rows} are copies or near-copies within a group."
            )
        if seen:
            learner = {"model": kind, "surrogate": kind, "unlabelled": "model"}.get(kind, "prior")
            facts.append(f"{seen:,} {rows} are copies or near-copies of rows that the {learner}")
            facts[-1] += " saw, and count as errors."
        if sample.has_copies:
            found.append(" ".join([*facts, IF_HONEST, IF_COPIES]))
        elif sample.is_seen_too_often:
            found.append(
                f"{seen:,} {rows} repeat rows from across the split, far more than rows repeat on "
                "its other side. Honest repeats would not: if these are copies, no bound holds."
            )
    return found


def about_inputs(*sets: Examples) -> list[str]:
    """The training set comes first. People may have standardised it alone, or all together."""
    totals = np.zeros(1)
    for examples in sets:
        if examples.shapes != sets[0].shapes:
            return [
                "The held-out inputs have another shape than the training inputs, so rows that "
                "occur in both cannot be found. Pad them to one length."
            ]
        for rows in examples.chunks():
            part = examples.flat(rows).astype(np.float64)
            sums = np.full(part.shape[1], len(part)), part.sum(axis=0), np.square(part).sum(axis=0)
            totals = totals + np.stack(sums)
        if _is_standardised(*totals) or _is_standardised(*totals.sum(axis=1, keepdims=True)):
            return [
                "Inputs have a mean of exactly 0, as if they were standardised on this data. If "
                "so, no bound on it holds: give the raw values, and start the model with a "
                "Normalization layer."
            ]
    return []


def about_gaps(classifier: Classifier, *sets: Examples) -> list[str]:
    for holed in filter(None, (each.subset(classifier.unfilled(each)) for each in sets)):
        return [
            f"{len(holed):,} rows have gaps, such as row {holed.rows[0]}, which the model does not "
            "fill. They count as errors. `train` fills gaps in the model, if its prefix has any."
        ]
    return []


def _is_standardised(count: np.ndarray, total: np.ndarray, energy: np.ndarray) -> bool:
    """Means of a real sample miss 0 by about one standard error, not a fiftieth."""
    if np.count_nonzero(energy) >= 3 and np.all(abs(total) <= 0.02 * np.sqrt(energy)):
        return True
    # Only some columns may be. The variance is 1 with n or with n - 1 as its divisor.
    exact = (abs(total) <= 0.005 * np.sqrt(energy)) & (abs(energy - count) <= 1.5 + 1e-5 * count)
    luck = 0.004 * min(1, 1 / np.sqrt(count[0]) + 1e-5 * np.sqrt(count[0]))
    return bool(special.bdtrc(exact.sum() - 1, len(exact), luck) < 1e-3)
