"""The evidence for a disagreement bound: the saved surrogate, and the unlabelled inputs."""

from pathlib import Path
from typing import Any

import numpy as np

from thesis_repro.certification.learners import architecture
from thesis_repro.certification.saving.folder import model_path
from thesis_repro.certification.verify import recount
from thesis_repro.certification.verify.findings import Entry, Settled, require, require_hash
from thesis_repro.data.arguments import prefix_split
from thesis_repro.data.duplicates import Sample, sample_of
from thesis_repro.data.examples import Examples
from thesis_repro.data.model_inputs import fitted_to
from thesis_repro.networks.model_files import load_model
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.wording import argument


def check_compared(
    entry: Entry,
    seed: int,
    model: KerasPredictor,
    data: tuple[Examples, Sample | None],
    folder: Path,
    **loading: Any,
) -> Settled:
    """`data` has the labelled examples, and the unlabelled sample if it was given."""
    inputs, (labelled, fresh) = entry["inputs"], data
    require_hash("model", model.digest, entry)
    path = model_path(folder, entry["hashes"]["surrogate"], "surrogate")
    surrogate = KerasPredictor(load_model(path, **loading), "The surrogate", model.loss)
    require_hash("surrogate", surrogate.digest, entry)
    examples = fitted_to(labelled, surrogate.specs, "The data")
    reset = KerasPredictor(architecture.initial_model(surrogate, seed), loss=model.loss)
    but = ["The saved surrogate was trained on its prefix, and on nothing else."]
    but += architecture.Architecture(reset, examples, seed).caveats
    prefix, rest = prefix_split(examples, inputs["prefix"], seed)
    same = rest.digest == entry["hashes"]["data"]
    require(same, "the seed splits the data otherwise: are its rows in another order?")
    sample = sample_of(rest, prefix, inputs["repeats"])
    require(entry["n"] <= sample.n, f"n is {sample.n}, not {entry['n']}")
    _require_counted(
        "the surrogate's risk", recount.exact_risk(surrogate, sample), entry["empirical_risk"]
    )
    fields = ["n", "empirical_risk", "inputs.prefix", "hashes.model", "hashes.surrogate"]
    if fresh is None:
        return Settled(
            fields, [*but, f"Give {argument('unlabelled')} to count the disagreements again."]
        )
    require(inputs["unlabelled"] <= fresh.n, f"there are only {fresh.n} unlabelled inputs")
    views = fresh.examples, fitted_to(fresh.examples, surrogate.specs, "The unlabelled data")
    pairs = zip((model, surrogate), views, strict=True)
    gaps = recount.worst_excess(model.loss, *(recount.all_scores(*pair) for pair in pairs))
    gap = float(fresh.errors(lambda part: np.sum(gaps[part.rows]))) / fresh.n
    _require_counted("the disagreement", gap, inputs["disagreement"])
    return Settled([*fields, "inputs.disagreement", "inputs.unlabelled", "hashes.unlabelled"], but)


def _require_counted(what: str, found: float, claimed: float) -> None:
    require(found <= claimed + 1e-7, f"{what} is {found:.6g}, more than the ledger counts")
