"""Checks a file of certificates from its ledgers alone. It does not import TensorFlow."""

import collections
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from thesis_repro.bounds import choices
from thesis_repro.bounds.certificate import Certificate
from thesis_repro.bounds.unions import PARTS, event_count
from thesis_repro.reporting.results import ledgers
from thesis_repro.reporting.tables import percent_up

_MECHANISM = ("noise_multiplier", "sampling_rate", "steps")


class Check(NamedTuple):
    what: str
    failure: str | None


def attempt(what: str, check: Callable[..., object], *arguments: Any) -> Check:
    try:
        check(*arguments)
    except (ValueError, ArithmeticError) as error:
        return Check(what, str(error))
    except (LookupError, TypeError, AttributeError) as error:
        return Check(what, f"the ledger is damaged ({error!r})")
    return Check(what, None)


def ledgers_of(content: dict[str, Any]) -> list[dict[str, Any]]:
    """The certificates of `certify` or `train`, or of a figure or table."""
    return list(content["certificates"] if "certificates" in content else ledgers(content))


def check_ledgers(content: dict[str, Any]) -> Iterator[Check]:
    found = ledgers_of(content)
    for number, ledger in enumerate(found, 1):
        check = attempt(f"certificate {number}", _check_one, ledger, content)
        if not check.failure:
            claim = f"{ledger['method']}, at most {percent_up(ledger['bound'])}%"
            check = Check(f"{check.what} follows from its ledger ({claim})", None)
        yield check
    if "certificates" in content:
        yield attempt("the certificates hold together", _check_shares, found)
    for series, own in _trained_series(content):
        name = f"{series['dataset']}, {series['method']}"
        yield attempt(f"{name}: the certificates hold together", _check_cell, own, series)


def _trained_series(content: dict[str, Any]) -> Iterator[tuple[dict[str, Any], list[Any]]]:
    for series in content.get("series", []):
        if "training" in series:
            yield series, [point["certificate"] for point in series["points"]]


def _check_cell(found: Sequence[dict[str, Any]], series: dict[str, Any]) -> None:
    for ledger in found:
        _check_choices(Certificate.from_dict(ledger), series)
    _check_shares(found)


def _check_one(ledger: dict[str, Any], content: dict[str, Any]) -> None:
    certificate = Certificate.from_dict(ledger)
    certificate.check()
    if "certificates" in content:
        _check_choices(certificate, content)


def _check_choices(certificate: Certificate, content: dict[str, Any]) -> None:
    inputs, training = certificate.inputs, content.get("training")
    if inputs["covers"] == "model" and not training:
        return
    available = content["examples"] - (training["prefix"] if training else 0)
    if certificate.n > available:
        raise ValueError(f"n is {certificate.n}, with only {available} examples")
    if training:
        _check_kind(certificate, training)
    if certificate.classifier != "gibbs":
        return
    if (certificate.mc_samples or 0) > inputs["passes"] * certificate.n // inputs["block"]:
        raise ValueError("its passes and blocks give fewer Monte Carlo samples than it counts")
    variances = inputs["prior_variances"]
    needed = choices.variance_unions(variances)
    if training:
        # The architecture alone decides which layers take noise, and they share one variance.
        free = inputs["prior"] == "prefix" and inputs["variance_from_prefix"]
        needed = [] if free else choices.variance_unions([*set(variances)])
    elif inputs["prior"] != "zero":
        needed += choices.frozen_unions(inputs["frozen"], len(inputs["frozen"]) + len(variances))
    if unpaid := collections.Counter(needed) - collections.Counter(certificate.unions):
        raise ValueError(f"it does not pay for a choice: {next(iter(unpaid)).choice}")


def _check_kind(certificate: Certificate, training: dict[str, Any]) -> None:
    kind = training["prior_kind"]
    methods = {"init": {"pac_bayes"}, "prefix": {"pac_bayes", "holdout"}, "private": {"private"}}
    if certificate.method not in methods[kind] or certificate.inputs.get("prior", kind) != kind:
        raise ValueError(f"a {certificate.method} bound does not follow from a {kind} prior")


def _check_shares(found: Sequence[dict[str, Any]]) -> None:
    """Each kind of certificate must fit its whole family of events into what the others leave."""
    kinds = collections.defaultdict(list)
    for certificate in map(Certificate.from_dict, found):
        kinds[certificate.inputs["covers"], certificate.inputs.get("prior")].append(certificate)
    total = 0.0
    runs: dict[Any, float] = collections.defaultdict(float)
    for members in kinds.values():
        spent = 0.0
        for each in members:
            own = [union for union in each.unions if union.choice != choices.KIND]
            events = event_count("monte_carlo", own) if each.classifier == "gibbs" else 1
            if len(members) > events:
                raise ValueError(f"{len(members)} estimates share a union over {events}")
            parts = {part: each.delta_parts[part] * event_count(part, own) for part in PARTS}
            spent = max(spent, parts["sample"] + parts["monte_carlo"])
            # One run's max-information exceeds any of several levels only if it exceeds the least.
            run = each.hashes.get("model"), *map(each.inputs.get, _MECHANISM)
            runs[run] = max(runs[run], parts["privacy_tail"] + parts["privacy_mean"])
        total += spent
    total += sum(runs.values())
    if total > (delta := min(ledger["delta"] for ledger in found)) * (1 + 1e-9):
        raise ValueError(f"they spend {total:.6g}, more than their delta of {delta}")
