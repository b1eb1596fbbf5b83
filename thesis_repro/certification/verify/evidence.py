"""Checks saved certificates against the model, the data and the priors that they name."""

import dataclasses
import functools
import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import keras
import numpy as np

from thesis_repro.certification import assumptions
from thesis_repro.certification.checks import weight_coverage
from thesis_repro.certification.checks.data_checks import TrainingChecks
from thesis_repro.certification.checks.objections import (
    WORDS,
    Objection,
    require_answered,
    words_given,
)
from thesis_repro.certification.holdout import (
    objections_to_test_set,
    predictor_of,
    training_rows_beside,
)
from thesis_repro.certification.learners import architecture
from thesis_repro.certification.learners.starting_model import ready_for, runnable
from thesis_repro.certification.pac_bayes import given_priors
from thesis_repro.certification.pac_bayes.prior_rows import split_at_prior_rows
from thesis_repro.certification.saving.folder import model_path
from thesis_repro.certification.saving.posterior_files import Stored, read_stored
from thesis_repro.certification.surrogate import unlabelled_sample
from thesis_repro.certification.verify import recount
from thesis_repro.certification.verify.column_kinds import require_kinds_of_prefix
from thesis_repro.certification.verify.delta_audit import subjects_of
from thesis_repro.certification.verify.findings import (
    FILE,
    Entry,
    Finding,
    Settled,
    attempt,
    require,
    require_hash,
)
from thesis_repro.certification.verify.surrogate_evidence import check_compared
from thesis_repro.data.annotated import annotated
from thesis_repro.data.arguments import Intake, prefix_split
from thesis_repro.data.duplicates import Sample, sample_of
from thesis_repro.data.examples import Examples
from thesis_repro.data.groups import require_whole_groups
from thesis_repro.data.input_format import InputFormat
from thesis_repro.data.kinds.planning import TableOptions
from thesis_repro.errors import UserError
from thesis_repro.gibbs.stochastic import StochasticModel
from thesis_repro.metrics.loss import loss_named
from thesis_repro.networks.building.adaptation import vocabulary_from
from thesis_repro.networks.graph import vocabularies
from thesis_repro.networks.graph.opaque_model import as_functional
from thesis_repro.networks.graph.purity import PROBE_SIZE, close
from thesis_repro.networks.model_files import load_model
from thesis_repro.predictors.keras_model import KerasPredictor
from thesis_repro.store.hashing import random_stream
from thesis_repro.wording import argument

T = TypeVar("T")

_KIND = ("method", "classifier", "inputs.covers")
_STANDARD_ERRORS = 5


@dataclasses.dataclass
class Evidence:
    folder: Path
    classifier: Any  # or saved predictions; after `train`, the model that it saved
    examples: Examples
    sources: Mapping[str, KerasPredictor]  # those given as init and prior, or as the architecture
    held_out: Examples | None = None
    prior_rows: np.ndarray | None = None
    unlabelled: Examples | None = None
    allow_code: bool = False
    assumed: tuple[str, ...] = ()  # words that the user gives now, beside those in the ledgers
    seen: Examples | None = None  # the training rows in the file of a test set that came alone
    inputs: Any = None  # the training inputs as they were given
    _known: dict[Hashable, Any] = dataclasses.field(default_factory=dict)

    @classmethod
    def of(
        cls,
        content: Entry,
        folder: Path,
        model: Any,
        x: Any = None,
        y: Any = None,
        allow_code: bool = False,
        **more: Any,
    ) -> "Evidence":
        """From the arguments of `certify` or `train`."""
        loss = loss_named(content["certificates"][0]["inputs"].get("loss", {}).get("name"))
        recorded = InputFormat.recorded_in(content)
        names, divide_by = recorded.classes, recorded.divide_by
        options = TableOptions(decimal=more.get("decimal"))
        groups, assumed = more.get("groups"), words_given(more.get("assume"))
        if not content.get("training_data", True):
            if names is None and content["class_shares"] and content["format"] < 3:
                # Formats 1 and 2 counted saved classes from 0, whichever of them occurred.
                names = list(range(len(content["class_shares"])))
            predictor, holdout, own = predictor_of(model, more.get("holdout"), loss, names, groups)
            intake = Intake(predictor, own, divide_by, like=recorded, options=options)
            examples = intake.held_out(holdout, groups)
            seen = training_rows_beside(holdout, intake, examples)
            return cls(folder, predictor, examples, {}, examples, assumed=assumed, seen=seen)
        classifier = KerasPredictor(as_functional(model, annotated(x).inputs, groups), loss=loss)
        sources = {
            k: KerasPredictor(more[k], argument(k), loss) for k in ("init", "prior") if more.get(k)
        }
        if "training" in content and classifier.digest == content["hashes"]["architecture"]:
            # The architecture that `train` was given stands for the model that it saved.
            saved = load_model(
                model_path(folder, content["hashes"]["model"]), allow_code=allow_code
            )
            sources["architecture"], classifier = (
                runnable(classifier),
                KerasPredictor(saved, loss=loss),
            )
        names = names if len(names or ()) == classifier.classes else None
        intake = Intake(classifier, names, divide_by, like=recorded, options=options)
        examples = intake.examples(x, y, "The data", groups)
        holdout = more.get("holdout")
        held_out = intake.held_out_beside(holdout, examples, groups) if holdout else None
        if (rows := more.get("prior_rows")) is not None:
            rows = split_at_prior_rows(examples, rows, annotated(x).inputs, y)[0].rows
        fresh = None if more.get("unlabelled") is None else intake.unlabelled(more["unlabelled"])
        evidence = folder, classifier, examples, sources, held_out, rows, fresh, allow_code, assumed
        return cls(*evidence, inputs=annotated(x).inputs)

    def check(self, content: Entry) -> Iterator[Finding]:
        yield (basics := attempt(FILE, self._check_file, content))
        if not basics.failure:
            for subject, (entry,) in subjects_of(content).items():
                check = self._check_trained if "training" in content else self._check_certified
                yield attempt(subject, check, entry, content)
                own = self.classifier.hashes.get("backbone")
                if own and own == entry["hashes"].get("backbone"):
                    yield Finding(subject, None, Settled(["hashes.backbone"]))

    def _check_file(self, content: Entry) -> Settled:
        require(self.classifier.is_recorded(content), "the model is not the one that was certified")
        is_grouped = {bool(each["inputs"].get("groups")) for each in content["certificates"]}
        require(
            is_grouped == {self.examples.groups is not None}, f"it differs in {argument('group')}"
        )
        require_hash("data", self.examples.digest, content)
        require(content["examples"] == len(self.examples), f"it has {len(self.examples)} examples")
        given = [f"{WORDS[word]} The ledgers do not record it." for word in self.assumed]
        return Settled(["examples", "classes", "divide_by"], given)

    def _require_no_objection(
        self, entry: Entry, key: Hashable, objections: Callable[[], Iterable[Objection]]
    ) -> None:
        """Fail unless the user's words answer the objections, which are sought once for a key."""
        require_answered(self._once(key, lambda: list(objections())), self._words(entry))

    def _words(self, entry: Entry) -> list[str]:
        return [*entry["inputs"].get("assume", ()), *self.assumed]

    def _training_checks(self, entry: Entry) -> TrainingChecks:
        """Return the checks on all the training data, as `certify` makes them."""
        repeats = entry["inputs"].get("repeats")
        key = self.examples.digest, None, repeats
        whole = self._once(key, lambda: sample_of(self.examples, None, repeats))
        return self._once(("checks", repeats), lambda: TrainingChecks.of(whole))

    def _check_test_set(self, entry: Entry, held_out: Examples) -> Settled:
        if held_out is self.examples:
            sample = self._sample(entry, held_out, self.seen)
            objections = functools.partial(objections_to_test_set, None, self.classifier, sample)
        else:
            sample, checks = (
                self._sample(entry, held_out, self.examples),
                self._training_checks(entry),
            )
            objections = functools.partial(checks.about_fresh_data, sample, labelled=True)
        self._require_no_objection(entry, "held out", objections)
        return self._check_exact(entry, "model", self.classifier, sample)

    def _check_disagreement(self, entry: Entry, content: Entry) -> Settled:
        checks, fresh = self._training_checks(entry), None
        self._require_no_objection(entry, "training", checks.about_training_data)
        if self.unlabelled is not None:
            require_hash("unlabelled", self.unlabelled.digest_of_inputs, entry)
            repeats = entry["inputs"]["repeats"]
            fresh = unlabelled_sample(
                self.classifier, self.unlabelled, self.examples, repeats, True
            )
            require_answered(checks.about_fresh_data(fresh, labelled=False), self._words(entry))
        given = self.classifier, (self.examples, fresh), self.folder
        found = check_compared(entry, content["seed"], *given, allow_code=self.allow_code)
        return Settled([*_KIND, *self._loss(entry), *found.fields], found.but)

    def _check_certified(self, entry: Entry, content: Entry) -> Settled:
        covers, kind = entry["inputs"]["covers"], entry["inputs"].get("prior", "prior")
        if entry["method"] == "disagreement":
            return self._check_disagreement(entry, content)
        if covers == "model":
            if self.held_out is None:
                return Settled(
                    (), [f"Give {argument('holdout')} to count the held-out errors again."]
                )
            return self._check_test_set(entry, self.held_out)
        checks = self._training_checks(entry)
        self._require_no_objection(entry, "training", checks.about_training_data)
        source = self.sources.get(kind)
        if source:
            self._once(
                ("twin", kind), lambda: given_priors.twin(kind, self.classifier, source.original)
            )
        rows = self._rows_of_prior(entry, content) if kind == "prior" else np.arange(0)
        if rows is None or (covers == "prior" and not source):
            return Settled(
                (),
                [
                    f"Give {argument('prior')} and {argument('prior_rows')} to count the prior's "
                    "errors again."
                ],
            )
        is_seen = np.isin(self.examples.rows, rows)
        seen = self.examples.subset(is_seen)
        require_whole_groups(seen, self.examples.subset(~is_seen), argument("prior_rows"))
        sample = self._sample(entry, self.examples.subset(~is_seen), seen)
        self._require_no_objection(entry, ("rows", kind), lambda: checks.about_prior_rows(sample))
        if kind == "prior" and source:
            guarded = source, self.classifier, self.examples, seen
            self._once("own", lambda: given_priors.require_unexposed(*guarded))
        but = ["The prior saw no rows but those that are named for it."] * (kind == "prior")
        if covers == "prior" and source:
            return Settled(self._check_exact(entry, "prior", source, sample).fields, but)
        stored, network, account = self._open(entry)
        require(_agree(network.mean, stored.gaussian.mean), "the posterior is not round the model")
        fields, more = self._check_posterior(entry, content, stored, network, sample)
        if not source and kind != "zero":
            frozen = [self.classifier.graph.weighted[position] for position in network.frozen]
            but += [
                f"Give {argument(kind)} to check the prior's mean, its constants and its frozen "
                "layers."
            ]
            but += assumptions.caveats(frozen, account.assumed, self.classifier.graph.vocabularies)
            return Settled(fields, [*but, *more])
        about = kind, self.classifier, source, sample.examples, content["seed"]
        key = "basis", kind, sample, content["seed"], *self._words(entry)
        basis = self._once(key, lambda: given_priors.prior_spec_of(*about, self._words(entry)))
        same = basis.network.frozen == network.frozen and _agree(basis.mean, stored.prior_mean)
        require(same, "the prior is not the one that was certified")
        fields = [*fields, "inputs.prior", "inputs.frozen", "hashes.prior"]
        return Settled([*fields, "inputs.variance_from_prefix"], [*but, *more, *basis.caveats])

    def _check_trained(self, entry: Entry, content: Entry) -> Settled:
        """The saved model is the prior's network, or the posterior's centre if that is init."""
        training, seed, inputs = content["training"], content["seed"], entry["inputs"]
        prefix, rest = prefix_split(self.examples, training["prefix"], seed)
        kind = training["prior_kind"]
        guarded = self._once(seed, lambda: self._architecture(seed, prefix))
        same = rest.digest == entry["hashes"]["data"]
        require(same, "the seed splits the data otherwise: are its rows in another order?")
        sample, but = self._sample(entry, rest, prefix), [*guarded.caveats]
        self._require_no_objection(entry, "training", TrainingChecks.of(sample).about_training_data)
        if "backbone" in entry["hashes"] | self.classifier.hashes:
            require_hash("backbone", guarded.hashes.get("backbone", ""), entry)
        layout = InputFormat.recorded_in(content).table
        if layout and layout.is_for_built_network:
            self._once("kinds", lambda: require_kinds_of_prefix(layout, self.inputs, prefix.rows))
        but += self._once("adapted", lambda: self._check_vocabularies(training, prefix))
        hidden = "noise_multiplier" not in inputs or not sample.has_copies
        require(hidden, "the data has copies, and DP-SGD hides only one row at a time")
        if kind != "init":
            but.append("The saved model was trained as `training` says, and on nothing else.")
        if inputs["covers"] == "model":
            return Settled(self._check_exact(entry, "model", self.classifier, sample).fields, but)
        stored, network, _ = self._open(entry)
        require(np.array_equal(stored.prior_rows, np.sort(prefix.rows)), "it has another prefix")
        fields, more = self._check_posterior(entry, content, stored, network, sample)
        if kind not in ("init", "prefix", "private"):
            return Settled(fields, [*but, *more])
        noisy = guarded.learnt if kind == "init" else guarded.learnt[-1:]
        require(network.positions == noisy, "other layers take noise than the architecture decides")
        if inputs["variance_from_prefix"]:
            _check_quiet_variance(network, prefix, inputs["prior_variances"][0])
        fields = [*fields, "inputs.frozen", "inputs.variance_from_prefix"]
        if kind == "init" and content["versions"]["keras"] != keras.__version__:
            return Settled(
                fields, [*but, *more, "The prior's mean: this Keras draws it otherwise."]
            )
        mean = network.read(guarded.first) if kind == "init" else network.mean
        require(_agree(mean, stored.prior_mean), "the prior is not the one that was certified")
        return Settled([*fields, "inputs.prior", "hashes.prior"], [*but, *more])

    def _check_vocabularies(self, training: Entry, prefix: Examples) -> list[str]:
        """Returns the caveats on those that are not said to come from the prefix."""
        kept = []
        for layer in self.classifier.graph.vocabularies:
            if layer.name not in training.get("adapted", ()):
                kept.append(layer)
                continue
            own = vocabularies.vocabulary_of(layer).entries
            again = vocabularies.fitted(layer, vocabulary_from(self.classifier, layer, prefix))
            same = np.allclose if vocabularies.has_bins(layer) else np.array_equal
            require(same(own, again.entries), f"the prefix gives {layer.name!r} another vocabulary")
        return assumptions.caveats([], [], kept)

    def _check_exact(self, entry: Entry, name: str, own: KerasPredictor, sample: Sample) -> Settled:
        require_hash(name, own.digest, entry)
        sample = self._part(entry, sample)
        risk = self._once((own, sample), lambda: recount.exact_risk(own, sample))
        counted = risk <= entry["empirical_risk"] + 1e-7
        require(counted, f"its risk is {risk:.6g}, more than the ledger counts")
        return Settled([*_KIND, *self._loss(entry), "n", "empirical_risk", f"hashes.{name}"])

    def _check_posterior(
        self, entry: Entry, content: Entry, stored: Stored, network: StochasticModel, sample: Sample
    ) -> Settled:
        if entry["classifier"] == "gibbs":
            return self._check_gibbs(entry, stored, network, sample, "training" in content)
        inputs, digest = entry["inputs"], entry["hashes"]["draw"]
        rng = random_stream(content["seed"], "draw", inputs["draw"])
        weights, ratio = recount.drawn_again(stored, inputs["prior_variances"], rng)
        is_paid = ratio <= entry["kl"] + 1e-8 * abs(ratio) + 1e-6
        require(is_paid, f"the log-ratio is {ratio:.6g}, not {entry['kl']:.6g}")
        drawn, but = self._once(
            ("drawn", digest, ratio), lambda: self._drawn(network.realise(weights), digest)
        )
        fields = self._check_exact(entry, "draw", drawn, sample).fields
        names = "draw", "prior_variances", "noisy_layers"
        more = ["kl", "hashes.model", "hashes.posterior", *(f"inputs.{n}" for n in names)]
        return Settled([*fields, *more], but)

    def _drawn(self, again: keras.Model, digest: str) -> tuple[KerasPredictor, list[str]]:
        """The saved network, which another machine may have rounded otherwise than `again`."""
        own = KerasPredictor(again, loss=self.classifier.loss)
        try:
            model = load_model(model_path(self.folder, digest, "drawn"), allow_code=self.allow_code)
        except UserError as error:
            return own, [f"The drawn network's file, which was not opened. {error}"]
        saved, inputs = (
            KerasPredictor(model, loss=own.loss),
            self.examples.inputs(slice(PROBE_SIZE)),
        )
        pairs = zip(saved.model.get_weights(), own.model.get_weights(), strict=True)
        same = all(np.allclose(*pair, rtol=1e-6, atol=1e-9) for pair in pairs)
        require(
            same and close(*(each.outputs(inputs) for each in (saved, own))),
            "the saved network is not the one that the seed draws",
        )
        return saved, []

    def _check_gibbs(
        self,
        entry: Entry,
        stored: Stored,
        network: StochasticModel,
        sample: Sample,
        is_trained: bool,
    ) -> Settled:
        inputs, claimed = entry["inputs"], entry["empirical_risk"]
        kl = stored.kl(inputs["prior_variances"])
        require(kl <= entry["kl"] * (1 + 1e-9) + 1e-9, f"the KL is {kl:.6g}, not {entry['kl']:.6g}")
        passes, block = recount.stated_plan(network, sample.n, is_trained)
        if "class" in inputs:
            share, sample = sample.n / self.classifier.classes, self._part(entry, sample)
            passes, block = passes * min(100, math.ceil(share / sample.n)), min(block, sample.n)
        fits = inputs["passes"] <= passes and inputs["block"] >= block
        require(fits, f"this model is estimated in {passes} passes with blocks of {block}")
        rng = random_stream(0, "verify", digest := entry["hashes"]["posterior"])
        given = network, stored.gaussian, sample, rng
        risk, error = self._once((digest, network, sample), lambda: recount.gibbs_risk(*given))
        room = _STANDARD_ERRORS * math.hypot(
            error, math.sqrt(risk * (1 - risk) / entry["mc_samples"])
        )
        room += 1 / sample.n * sample.has_copies + 1e-4
        require(risk <= claimed + room, f"fresh draws have a risk of {risk:.4g}, not {claimed:.4g}")
        names = "passes", "block", "prior_variances", "noisy_layers"
        fields = [*_KIND, *self._loss(entry), "n", "empirical_risk", "kl", "hashes.model"]
        left = "The last digits of a Gibbs empirical_risk: fresh draws confirm it to within "
        left += f"{math.ceil(100 * room) / 100:g}."
        return Settled([*fields, "hashes.posterior", *(f"inputs.{n}" for n in names)], [left])

    def _loss(self, entry: Entry) -> list[str]:
        own = self.classifier.loss.as_inputs().get("loss")
        require(entry["inputs"].get("loss") == own, "its loss is not the one of that name")
        return ["inputs.loss", "inputs.class", "inputs.groups", "hashes.data"]

    def _sample(self, entry: Entry, examples: Examples, seen: Examples | None) -> Sample:
        require_hash("data", examples.digest, entry)
        repeats = entry["inputs"].get("repeats")
        key = examples.digest, seen.digest if seen else None, repeats
        sample = self._once(key, lambda: sample_of(examples, seen, repeats))
        require(entry["n"] <= sample.n, f"n is {sample.n}, not {entry['n']}")
        return sample

    def _part(self, entry: Entry, sample: Sample) -> Sample:
        """Its class's, if it is about one."""
        if (label := entry["inputs"].get("class")) is None:
            return sample
        part = self._once((sample, label), lambda: sample.of_class(label))
        require(entry["n"] <= part.n, f"n is {part.n}, not {entry['n']}")
        return part

    def _rows_of_prior(self, entry: Entry, content: Entry) -> np.ndarray | None:
        """Only a posterior's file records them."""
        beside = [
            e for e in (entry, *content["certificates"]) if e["inputs"].get("prior") == "prior"
        ]
        if self.prior_rows is None and beside:
            return read_stored(self.folder, beside[0]["hashes"]).prior_rows
        return self.prior_rows

    def _open(self, entry: Entry) -> tuple[Stored, StochasticModel, weight_coverage.Account]:
        stored, frozen = read_stored(self.folder, entry["hashes"]), entry["inputs"]["frozen"]
        for name, digest in {"model": self.classifier.digest, **stored.hashes()}.items():
            require_hash(name, digest, entry)
        given = self.classifier, frozen, self.examples.inputs(slice(PROBE_SIZE))
        network, account = self._once(tuple(frozen), lambda: given_priors.noisy_network(*given))
        layers = len(frozen) + len(entry["inputs"]["prior_variances"])
        require(layers == len(self.classifier.graph.weighted), "it miscounts the model's layers")
        return stored, network, account

    def _architecture(self, seed: int, prefix: Examples) -> architecture.Architecture:
        """Of the saved model, since that is what the bounds are on."""
        reset = KerasPredictor(
            architecture.initial_model(self.classifier, seed), loss=self.classifier.loss
        )
        if given := self.sources.get("architecture"):
            own = architecture.Architecture(ready_for(given, prefix), self.examples, seed).first
            inputs = self.examples.inputs(slice(PROBE_SIZE))
            pairs = zip(own.graph.weighted, reset.graph.weighted, strict=True)
            kept = (pair for pair in pairs if not isinstance(pair[0], keras.layers.Normalization))
            same = all(_agree(*(layer.get_weights() for layer in pair)) for pair in kept)
            same = same and close(own.outputs_with_weights_of(reset, inputs), reset.outputs(inputs))
            require(same, "the saved model was not trained from this architecture")
        return architecture.Architecture(reset, self.examples, seed)

    def _once(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._known:
            self._known[key] = compute()
        found: T = self._known[key]
        return found


def _check_quiet_variance(network: StochasticModel, prefix: Examples, variance: float) -> None:
    require(network.head and len(prefix), "no prefix settles the variance of these layers")
    features = np.asarray(network.features_of(prefix.subset(slice(1000)))[0], np.float64)
    step = 2 * math.log2(0.01 / (np.mean(np.sum(features**2, axis=1)) + 1))
    near = abs(2 * math.log2(variance) - np.clip(step, -54, 13)) <= 0.501
    require(near, "the prefix gives another prior variance")


def _agree(first: list[np.ndarray], second: list[np.ndarray]) -> bool:
    """Folding a normalising layer takes a logarithm, whose last bit may differ between machines."""
    pairs = zip(first, second, strict=True)
    return all(a.shape == b.shape and np.allclose(a, b, rtol=2e-7, atol=0) for a, b in pairs)
