"""Checks a file of certificates from its ledgers alone. It does not import TensorFlow."""

import collections
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from thesis_repro.bounds import choices
from thesis_repro.bounds.certificate import Certificate
from thesis_repro.bounds.unions import event_count
from thesis_repro.reporting.results import ledgers
from thesis_repro.reporting.tables import percent_up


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
    """The certificates of `certify`, or of a figure or table."""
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


def _check_one(ledger: dict[str, Any], content: dict[str, Any]) -> None:
    certificate = Certificate.from_dict(ledger)
    certificate.check()
    if "certificates" not in content or certificate.inputs["covers"] == "model":
        return
    inputs = certificate.inputs
    if certificate.n > content["examples"]:
        raise ValueError(f"n is {certificate.n}, with only {content['examples']} examples")
    if certificate.classifier != "gibbs":
        return
    if ledger["mc_samples"] > inputs["passes"] * certificate.n // inputs["block"]:
        raise ValueError("its passes and blocks give fewer Monte Carlo samples than it counts")
    needed = choices.variance_unions(inputs["prior_variances"])
    if inputs["prior"] != "zero":
        layers = len(inputs["frozen"]) + len(inputs["prior_variances"])
        needed += choices.frozen_unions(inputs["frozen"], layers)
    if unpaid := collections.Counter(needed) - collections.Counter(certificate.unions):
        raise ValueError(f"it does not pay for a choice: {next(iter(unpaid)).choice}")


def _check_shares(found: Sequence[dict[str, Any]]) -> None:
    """Each kind of certificate must fit its whole family of events into what the others leave."""
    kinds = collections.defaultdict(list)
    for certificate in map(Certificate.from_dict, found):
        kinds[certificate.inputs["covers"], certificate.inputs.get("prior")].append(certificate)
    total = 0.0
    for members in kinds.values():
        spent = 0.0
        for each in members:
            own = [union for union in each.unions if union.choice != choices.KIND]
            events = event_count("monte_carlo", own) if each.classifier == "gibbs" else 1
            if len(members) > events:
                raise ValueError(f"{len(members)} estimates share a union over {events}")
            parts = each.delta_parts.items()
            spent = max(spent, sum(share * event_count(part, own) for part, share in parts))
        total += spent
    if total > (delta := min(ledger["delta"] for ledger in found)) * (1 + 1e-9):
        raise ValueError(f"they spend {total:.6g}, more than their delta of {delta}")
