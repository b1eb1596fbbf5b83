"""Check a bound on a predictor without noise, by counting its errors again."""

from thesis_repro.certification.verify.evidence import recount
from thesis_repro.certification.verify.evidence.given import Evidence
from thesis_repro.certification.verify.findings import Settled, StoredLedger, require, require_hash
from thesis_repro.certification.verify.graded_losses import RECOUNTED, check_bets
from thesis_repro.data.duplicates import Sample
from thesis_repro.predictors.protocol import Predictor


def check_exact_risk(
    evidence: Evidence,
    ledger: StoredLedger,
    role: str,
    predictor: Predictor,
    sample: Sample,
) -> Settled:
    """Check that the ledger is about this predictor, and counts all its errors on the sample.

    `role` is the name under which the ledger has the predictor's hash: "model", "prior" or "draw".
    """
    require_hash(role, predictor.digest, ledger)
    covered = evidence.covered_part(ledger, sample)
    if "betting" in ledger["inputs"]:
        losses = evidence.once(
            ("losses", predictor, covered), lambda: recount.each_loss(predictor, covered.examples)
        )
        check_bets(ledger, covered, losses)
        return Settled([*check_loss(evidence, ledger), *RECOUNTED, f"hashes.{role}"])
    risk = evidence.once((predictor, covered), lambda: recount.exact_risk(predictor, covered))
    require_counted("its risk", risk, ledger["empirical_risk"])
    return Settled([*check_loss(evidence, ledger), "n", "empirical_risk", f"hashes.{role}"])


def require_counted(what: str, found: float, claimed: float) -> None:
    """Fail if a rate that was counted again is higher than the ledger's, beyond rounding."""
    require(found <= claimed + 1e-7, f"{what} is {found:.6g}, more than the ledger counts")


def check_loss(evidence: Evidence, ledger: StoredLedger) -> list[str]:
    """Require that the ledger describes its loss rightly. Return what any recount then settles.

    Those are the fields that say what was counted, for which predictor and on which examples.
    """
    loss = evidence.predictor.loss.as_inputs().get("loss")
    require(ledger["inputs"].get("loss") == loss, "its loss is not the one of that name")
    return [
        "method",
        "classifier",
        "inputs.covers",
        "inputs.loss",
        "inputs.class",
        "inputs.groups",
        "hashes.data",
    ]
