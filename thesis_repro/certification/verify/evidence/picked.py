"""Check a bound by sample compression: count its picks and errors again, and replay the picking."""

import dataclasses
from typing import NamedTuple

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
from thesis_repro.startup import arithmetic
from thesis_repro.store.files import Document
from thesis_repro.store.hashing import digest_arrays, random_stream
from thesis_repro.wording import argument

_ON_A_GPU = "Rounding alone can do that, since a GPU's sums change from run to run"


def check_picked(
    evidence: Evidence, ledger: StoredLedger, content: Document, sample: Sample
) -> Settled:
    """Check that the ledger counts every pick, and every error of the saved model on the rest."""
    inputs, network = ledger["inputs"], evidence.classifier
    require(
        not sample.has_copies,
        "the data has copies of rows, and picking would count them as new examples",
    )
    require_hash("model", network.digest, ledger)
    evidence.covered_part(ledger, sample)
    candidates = evidence.once(
        "candidates", lambda: Candidates.of(sample.examples, content["seed"])
    )
    picks = _places_of(content["picked"], candidates)
    is_same = digest_arrays([candidates.pool.keys[picks]]) == ledger["hashes"]["picks"]
    require(
        is_same, "the picked rows hold other examples, so the data's rows may be in another order"
    )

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

    # A schedule that was chosen by its outcome would pay for too few stops.
    learner = evidence.once("learner", lambda: _learner_of(evidence, ledger, content))
    training = content["training"]
    schedule = Schedule(tuple(inputs["round_sizes"]), tuple(inputs["stops"]))
    recipe = PickingRecipe(training["student"], training["ranking"], schedule)
    require(recipe == learner.recipe(), "its way of picking is not the one that n gives `train`")
    fields += ["inputs.round_sizes", "inputs.stops"]

    if not evidence.replay:
        hint = (
            "The saved model learnt from the picks alone, and each round picked by its ranking. "
            f"Give {argument('replay')} to check that, which takes about twice as long as training."
        )
        return Settled(fields, [hint])
    recipe = recipe._replace(schedule=schedule.stopping_at(inputs["rounds"]))
    replays = evidence.once("replays", lambda: _replays(learner, candidates, recipe))
    doubts = _doubts_after(replays, ledger, content)
    if doubts:
        return Settled(fields, unconfirmed=doubts)
    return Settled([*fields, "hashes.picks", "inputs.rounds"])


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
    require(
        len(candidates.rows_of(places)) == len(rows), "the picked rows do not make up whole groups"
    )
    return places


class _Replay(NamedTuple):
    """A replay ends with some picks, which are given by their hash, and with a network."""

    picks: str
    network: KerasPredictor


def _replays(
    learner: PickedLearner, candidates: Candidates, recipe: PickingRecipe
) -> tuple[_Replay, _Replay]:
    """Pick from all the candidates, and then from that run's own picks and errors, shuffled."""

    def replay(own: Candidates) -> tuple[np.ndarray, _Replay]:
        picked = learner.pick_from(own, recipe)
        network = KerasPredictor(picked.model, loss=learner.loss)
        return picked.picks, _Replay(digest_arrays([own.pool.keys[picked.picks]]), network)

    picks, whole = replay(candidates)
    losses = learner.loss.each(scores_of(whole.network, candidates), candidates.pool.labels)
    kept = np.union1d(picks, np.flatnonzero(losses))
    _, part = replay(candidates.subset(random_stream(learner.seed, "replay").permutation(kept)))
    return whole, part


def _doubts_after(
    replays: tuple[_Replay, _Replay], ledger: StoredLedger, content: Document
) -> list[str]:
    """Fail if the replays refute the result, and return any difference that rounding may explain.

    The run on all the examples shows that each pick was the first by its ranking. The other run
    shows that no other example played a part. Both ran here, so no change of machine can excuse a
    difference between them.
    """
    whole, part = replays
    doubts = []
    if (whole.picks, whole.network.digest) != (part.picks, part.network.digest):
        difference = "a replay on the picks and the errors alone differs from one on all the data"
        require(arithmetic()["gpu"], difference)
        doubts.append(f"{difference}. {_ON_A_GPU}")
    if whole.picks != ledger["hashes"]["picks"]:
        difference = "a replay picks other examples"
    elif not whole.network.is_recorded(content):
        difference = "a replay picks the same examples, but ends with another model"
    else:
        return doubts
    excuse = _why_rounding_may_differ(ledger, content)
    require(excuse, difference)
    return [*doubts, f"{difference}. {excuse}"]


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
    require(
        learner.prefix.unit_count == training["prefix"], "its options give a prefix of another size"
    )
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
        return _ON_A_GPU
    if "backbone" in ledger["hashes"]:
        return "Rounding alone can do that, if another machine cached the frozen layers' features"
    return ""


def _as_pairs(recorded: Document) -> Document:
    """Return the versions and the arithmetic of a run in one flat dictionary."""
    (arithmetic,) = recorded["arithmetic"]
    return {name: value for name, value in recorded.items() if name != "arithmetic"} | arithmetic
