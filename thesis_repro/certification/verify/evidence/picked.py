"""Check a bound by sample compression: count its picks and errors again, and replay the picking."""

import dataclasses

import numpy as np

from thesis_repro.certification.learners.architecture import initial_model
from thesis_repro.certification.learners.options import TrainingOptions
from thesis_repro.certification.learners.picked import PickedLearner, PickingRecipe
from thesis_repro.certification.learners.picked_head import KERNEL, PickedHeadLearner
from thesis_repro.certification.result_details import versions
from thesis_repro.certification.verify.evidence.given import Evidence
from thesis_repro.certification.verify.evidence.networks import check_loss
from thesis_repro.certification.verify.findings import Settled, StoredLedger, require, require_hash
from thesis_repro.data.duplicates import Sample
from thesis_repro.picking.candidates import Candidates
from thesis_repro.picking.kernel_network import with_plain_head
from thesis_repro.picking.schedule import Schedule
from thesis_repro.picking.scoring import scores_of
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.store.files import Document
from thesis_repro.store.hashing import digest_arrays, random_stream
from thesis_repro.wording import argument


def check_picked(
    evidence: Evidence, ledger: StoredLedger, content: Document, sample: Sample
) -> Settled:
    """Check that the ledger counts every pick, and every error of the saved model on the rest."""
    inputs, network = ledger["inputs"], evidence.classifier
    require(not sample.has_copies, "the data has copies, which picking takes for new examples")
    require_hash("model", network.digest, ledger)
    evidence.covered_part(ledger, sample)
    candidates = evidence.once(
        "candidates", lambda: Candidates.of(sample.examples, content["seed"])
    )
    picks = _places_of(content["picked"], candidates)
    is_same = digest_arrays([candidates.pool.keys[picks]]) == ledger["hashes"]["picks"]
    require(is_same, "the picked rows are other examples: are the data's rows in another order?")

    labels = candidates.judged.labels()
    losses = evidence.once(
        "losses", lambda: network.loss.each(scores_of(network, candidates), labels)
    )
    is_picked = np.isin(np.arange(len(losses)), picks)
    is_covered = labels == inputs["class"] if "class" in inputs else np.ones(len(losses), bool)
    found = {"picks": is_covered & is_picked, "errors": is_covered & ~is_picked & (losses > 0)}
    for name, marks in found.items():
        require(marks.sum() <= inputs[name], f"it has {marks.sum()} {name}, not {inputs[name]}")
    fields = ["n", "empirical_risk", "inputs.picks", "inputs.errors", "hashes.model"]
    fields += check_loss(evidence, ledger)

    if not evidence.replay:
        hint = (
            "The saved model learnt from the picks alone, and each round picked by its ranking. "
            f"Give {argument('replay')} to check that, which takes about twice as long as training."
        )
        return Settled(fields, [hint])
    kept = np.flatnonzero(is_picked | (losses > 0))
    difference = evidence.once(
        "replay", lambda: _difference_in_replay(evidence, ledger, content, candidates, kept)
    )
    if not difference:
        return Settled([*fields, "hashes.picks", "inputs.rounds"])
    excuse = _why_rounding_may_differ(ledger, content)
    require(excuse, difference)
    return Settled(fields, unconfirmed=[f"{difference}. {excuse}"])


def reset_model(evidence: Evidence, content: Document) -> KerasPredictor:
    """Return the model that `train` saved, as it was before it learnt anything."""
    saved = evidence.classifier
    if content["training"].get("student") == KERNEL:
        saved = KerasPredictor(with_plain_head(saved.model), loss=saved.loss)
    return KerasPredictor(initial_model(saved, content["seed"]), loss=saved.loss)


def _places_of(rows: list[int], candidates: Candidates) -> np.ndarray:
    """Return the places of the candidates that these rows make up, in the order of the rows."""
    examples = candidates.examples
    unit_of = dict(zip(examples.rows.tolist(), examples.units.tolist(), strict=True))
    require(all(row in unit_of for row in rows), "a picked row is not among the bound's examples")
    place_of = {unit: place for place, unit in enumerate(candidates.judged.units.tolist())}
    places = np.array([*dict.fromkeys(place_of[unit_of[row]] for row in rows)], np.intp)
    require(len(candidates.rows_of(places)) == len(rows), "the picked rows are no whole groups")
    return places


def _difference_in_replay(
    evidence: Evidence,
    ledger: StoredLedger,
    content: Document,
    candidates: Candidates,
    kept: np.ndarray,
) -> str:
    """Pick again, and return in words what came out otherwise, or else an empty text.

    The run on all the examples shows that each pick was the first by its ranking. The run on the
    compression set alone, in another order, shows that no other example played a part.
    """
    inputs, training = ledger["inputs"], content["training"]
    learner = _learner_of(evidence, ledger, content)
    schedule = Schedule(tuple(inputs["round_sizes"]), tuple(inputs["stops"]))
    recipe = PickingRecipe(
        training["student"], training["ranking"], schedule.stopping_at(inputs["rounds"])
    )
    require(recipe.student == learner.recipe().student, "`train` has no such way to pick")
    shuffled = random_stream(content["seed"], "replay").permutation(kept)
    for name, own in (
        ("all the examples", candidates),
        ("the picks and the errors alone", candidates.subset(shuffled)),
    ):
        again = learner.pick_from(own, recipe)
        if digest_arrays([own.pool.keys[again.picks]]) != ledger["hashes"]["picks"]:
            return f"a replay on {name} picks other examples"
        if not KerasPredictor(again.model, loss=learner.loss).is_recorded(content):
            return f"a replay on {name} picks the same examples, but ends with another model"
    return ""


def _learner_of(evidence: Evidence, ledger: StoredLedger, content: Document) -> PickedLearner:
    """Return the learner as `train` made it, from the saved model with its weights drawn afresh."""
    training, seed = content["training"], content["seed"]
    names = (field.name for field in dataclasses.fields(TrainingOptions))
    options = TrainingOptions(**{name: training[name] for name in names})
    kind = PickedHeadLearner if training["student"] == KERNEL else PickedLearner
    learner = kind(
        reset_model(evidence, content),
        evidence.examples,
        options,
        seed,
        ledger["inputs"]["repeats"],
    )
    require(learner.prefix.unit_count == training["prefix"], "its options give another prefix")
    if "class_weight" in training:
        weights = tuple(training["class_weight"])
        learner.loss = dataclasses.replace(learner.loss, class_weights=weights)
    return learner


def _why_rounding_may_differ(ledger: StoredLedger, content: Document) -> str:
    """Return a sentence on how this run differs from the recorded one, or else an empty text."""
    recorded, own = _as_pairs(content["versions"]), _as_pairs(versions(with_keras=True))
    changed = [
        f"{name} was {recorded.get(name)} and is {value}"
        for name, value in own.items()
        if recorded.get(name) != value
    ]
    if changed:
        return f"Rounding alone can do that, since {', '.join(changed)}"
    if own["gpu"]:
        return "Rounding alone can do that, since a GPU's sums change from run to run"
    if "backbone" in ledger["hashes"]:
        return "Rounding alone can do that, if the backbone's features were computed again"
    return ""


def _as_pairs(recorded: Document) -> Document:
    """Return the versions and the arithmetic of a run in one flat dictionary."""
    (arithmetic,) = recorded["arithmetic"]
    return {name: value for name, value in recorded.items() if name != "arithmetic"} | arithmetic
