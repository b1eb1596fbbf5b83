"""Checks saved certificates against the model, the data and the priors that they name."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import keras
import numpy as np

from thesis_repro.bounds.certificate import Certificate
from thesis_repro.certification import priors
from thesis_repro.certification.architecture import initial_model
from thesis_repro.certification.intake import overlapping_rows, prefix_split
from thesis_repro.certification.posterior_files import Stored, read_stored
from thesis_repro.certification.verify import Check, attempt
from thesis_repro.data.examples import Examples
from thesis_repro.gibbs.stochastic import StochasticModel
from thesis_repro.networks.checks import PROBE_SIZE
from thesis_repro.networks.classifier import Classifier


def check_evidence(
    content: dict[str, Any],
    folder: Path,
    classifier: Classifier,
    examples: Examples,
    sources: Mapping[str, Classifier],
    held_out: Examples | None,
) -> Iterator[Check]:
    """`sources` has the models given as init and prior, if any."""
    other = None if classifier.is_recorded(content) else "it is not the one that was certified"
    basics = [
        Check("the model's hash and outputs", other),
        attempt("the data's hash", _same, "data", examples.digest, content["hashes"]),
    ]
    yield from basics
    if any(check.failure for check in basics):
        return
    for number, certificate in enumerate(map(Certificate.from_dict, content["certificates"]), 1):
        inputs, name = certificate.inputs, f"certificate {number}"
        if "training" in content:
            what = f"{name}: hashes, rows and {'KL' if certificate.mc_samples else 'errors'}"
            if inputs.get("prior") == "init" and not _same_keras(content):
                what += " (not the prior's mean, which this Keras would draw otherwise)"
            yield attempt(what, _check_trained, certificate, content, folder, classifier, examples)
        elif inputs["covers"] == "posterior":
            source = sources.get(inputs["prior"])
            given = source or inputs["prior"] == "zero"
            what = f"{name}: hashes and KL" + ("" if given else f" (without --{inputs['prior']})")
            yield attempt(what, _check_gibbs, certificate, folder, classifier, examples, source)
        elif inputs["covers"] == "model" and held_out is not None:
            what = f"{name}: the held-out data's hash and errors"
            yield attempt(what, _check_holdout, certificate, classifier, held_out, examples)
        elif inputs["covers"] == "prior" and "prior" in sources:
            what = f"{name}: the prior's hash and errors"
            yield attempt(
                what, _check_prior, certificate, content, folder, sources["prior"], examples
            )


def _same(name: str, digest: str, hashes: Mapping[str, str]) -> None:
    if digest != hashes[name]:
        raise ValueError(f"the {name} is not the one that was certified")


def _check_sample(certificate: Certificate, examples: Examples) -> None:
    _same("data", examples.digest, certificate.hashes)
    if certificate.n != len(examples):
        raise ValueError(f"n is {len(examples)}, not {certificate.n}")


def _check_gibbs(
    certificate: Certificate,
    folder: Path,
    classifier: Classifier,
    examples: Examples,
    source: Classifier | None,
) -> None:
    inputs, (stored, network) = certificate.inputs, _open(certificate, folder, classifier, examples)
    if not _agree(network.mean, stored.gaussian.mean):
        raise ValueError("the posterior is not centred at the model")
    if source or inputs["prior"] == "zero":
        if source:
            priors.require_twin(inputs["prior"], classifier, source)
        frozen = priors.frozen_layers(inputs["prior"], classifier, source) if source else []
        mean = priors.prior_mean(inputs["prior"], network, source)
        if frozen != inputs["frozen"] or not _agree(mean, stored.prior_mean):
            raise ValueError("the prior is not the one that was certified")


def _check_trained(
    certificate: Certificate,
    content: dict[str, Any],
    folder: Path,
    classifier: Classifier,
    examples: Examples,
) -> None:
    """The saved model is the prior's network, or the posterior's centre if the prior is init."""
    prefix, rest = prefix_split(examples, content["training"]["prefix"], content["seed"])
    if rest.digest != certificate.hashes["data"]:
        raise ValueError("the seed splits the data otherwise: are its rows in another order?")
    _check_sample(certificate, rest)
    if certificate.classifier != "gibbs":
        _same("model", classifier.digest, certificate.hashes)
        _check_errors(certificate, classifier.mistakes(rest))
        return
    stored, network = _open(certificate, folder, classifier, examples)
    if not np.array_equal(stored.prior_rows, np.sort(prefix.rows)):
        raise ValueError("the prefix is not the one that the seed gives")
    if certificate.inputs["prior"] != "init":
        mean = network.mean
    elif _same_keras(content):
        mean = network.read(Classifier(initial_model(classifier, content["seed"])))
    else:
        return
    if not _agree(mean, stored.prior_mean):
        raise ValueError("the prior is not the one that was certified")


def _same_keras(content: dict[str, Any]) -> bool:
    return bool(content["versions"]["keras"] == keras.__version__)


def _open(
    certificate: Certificate, folder: Path, classifier: Classifier, examples: Examples
) -> tuple[Stored, StochasticModel]:
    """The saved posterior, once its hashes, its sample and its KL are checked."""
    inputs, stored = certificate.inputs, read_stored(folder, certificate.hashes)
    for name, digest in {"model": classifier.digest, **stored.hashes()}.items():
        _same(name, digest, certificate.hashes)
    _check_sample(certificate, examples.subset(np.setdiff1d(examples.rows, stored.prior_rows)))
    if not (kl := stored.kl(inputs["prior_variances"])) <= certificate.kl * (1 + 1e-9) + 1e-9:
        raise ValueError(f"the KL is {kl:.6g}, not {certificate.kl:.6g}")
    probe = examples.inputs(slice(PROBE_SIZE))
    return stored, StochasticModel(classifier, inputs["frozen"], probe)


def _agree(first: list[np.ndarray], second: list[np.ndarray]) -> bool:
    """Folding a normalising layer takes a logarithm, whose last bit may differ between machines."""
    pairs = zip(first, second, strict=True)
    return all(a.shape == b.shape and np.allclose(a, b, rtol=2e-7, atol=0) for a, b in pairs)


def _check_holdout(
    certificate: Certificate, classifier: Classifier, held_out: Examples, training: Examples
) -> None:
    _check_sample(certificate, held_out)
    wrong = classifier.mistakes(held_out)
    wrong[overlapping_rows(held_out, training, allowed=True)] = True
    _check_errors(certificate, wrong)


def _check_prior(
    certificate: Certificate,
    content: dict[str, Any],
    folder: Path,
    prior: Classifier,
    examples: Examples,
) -> None:
    _same("prior", prior.digest, certificate.hashes)
    beside = [c["hashes"] for c in content["certificates"] if c["inputs"].get("prior") == "prior"]
    if not beside:
        raise ValueError("no posterior records the prior's rows")
    unseen = examples.subset(np.setdiff1d(examples.rows, read_stored(folder, beside[0]).prior_rows))
    _check_sample(certificate, unseen)
    _check_errors(certificate, prior.mistakes(unseen))


def _check_errors(certificate: Certificate, wrong: np.ndarray) -> None:
    if (errors := int(wrong.sum())) > round(certificate.empirical_risk * certificate.n):
        raise ValueError(f"the model makes {errors} errors, more than the ledger counts")
