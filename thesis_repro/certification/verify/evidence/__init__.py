"""Check saved certificates against the model, the data and the priors that they name.

`given` holds that evidence. `certified` and `trained` have the steps for a ledger of `certify` and
of `train`. They end in `networks`, `posteriors` or `disagreement`, by what the ledger covers, and
those measure its numbers again with `recount`.
"""

from collections.abc import Iterator

from thesis_repro.certification.checks.objections import WORDS
from thesis_repro.certification.verify.delta_audit import subjects_of
from thesis_repro.certification.verify.evidence.certified import check_certified
from thesis_repro.certification.verify.evidence.given import Evidence
from thesis_repro.certification.verify.evidence.trained import check_trained
from thesis_repro.certification.verify.findings import (
    FILE,
    Finding,
    Settled,
    attempt,
    require,
    require_hash,
)
from thesis_repro.store.files import Document
from thesis_repro.wording import argument

__all__ = ["Evidence", "check_evidence"]


def check_evidence(content: Document, evidence: Evidence) -> Iterator[Finding]:
    """Yield a finding on whether this is the result's evidence, and if so those on each ledger."""
    identity = attempt(FILE, _check_model_and_data, evidence, content)
    yield identity
    if identity.failure:
        return
    check = check_trained if "training" in content else check_certified
    backbone = evidence.predictor.hashes.get("backbone")
    for subject, (ledger,) in subjects_of(content).items():
        yield attempt(subject, check, evidence, ledger, content)
        if backbone and backbone == ledger["hashes"].get("backbone"):
            yield Finding(subject, None, Settled(["hashes.backbone"]))


def _check_model_and_data(evidence: Evidence, content: Document) -> Settled:
    """Check that the model and the data are those that the result was computed from."""
    examples = evidence.examples
    require(evidence.predictor.is_recorded(content), "the model is not the one that was certified")
    has_groups = examples.groups is not None
    for ledger in content["certificates"]:
        counts_groups = bool(ledger["inputs"].get("groups"))
        require(
            counts_groups == has_groups,
            f"the data is not grouped as it was then, so check {argument('group')}",
        )
    require_hash("data", examples.digest, content)
    require(
        content["examples"] == len(examples),
        f"the data has {len(examples)} examples, which is not the number that was certified",
    )
    on_trust = [f"{WORDS[word]} The ledgers do not record it." for word in evidence.assumed]
    return Settled(["examples", "classes", "divide_by"], on_trust)
