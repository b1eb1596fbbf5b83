"""Check that a ledger bets just where its kind of loss says, and in the order that its seed gives.

A call that could choose its theorem or its order by the result would get a bound that is too low.
"""

import hashlib
import json

from thesis_repro.certification.verify.findings import Settled, StoredLedger, require
from thesis_repro.certification.verify.theorems.disagreement import terms_of
from thesis_repro.store.files import Document

# The first of these takes every copy for an honest repeat, and the others for oversampling.
READINGS = ("all", "distinct", "distinct within groups")


def check_choice_of_theorem(ledger: StoredLedger, content: Document) -> Settled:
    """Check the theorem of a ledger of `certify` or `train`, and the seed of any bets."""
    inputs = ledger["inputs"]
    is_graded = bool(inputs.get("groups")) or not inputs.get("loss", {"binary": True})["binary"]
    is_held_out = ledger["method"] in ("holdout", "disagreement")
    # Formats 1 and 2 had the kl bound for a graded loss, and keep it.
    must_bet = is_held_out and is_graded and content.get("format") not in (1, 2)
    require(("betting" in inputs) == must_bet, "its theorem is not the one for its kind of loss")
    if must_bet:
        for term in terms_of(ledger) if ledger["method"] == "disagreement" else [ledger]:
            require_order_of_seed(term, content["seed"])
    return Settled(())


def require_order_of_seed(ledger: StoredLedger, seed: int) -> None:
    """Fail unless the bets have a known reading, and the seed that the call's and its data give."""
    inputs, hashes = ledger["inputs"], ledger["hashes"]
    require(inputs["reading"] in READINGS, "it counts copied rows in an unknown way")
    key = [seed, "betting", hashes["data"]]
    if inputs.get("without_inputs"):
        key += [hashes[name] for name in ("model", "against") if name in hashes]
    derived = int(hashlib.sha256(json.dumps(key).encode()).hexdigest()[:13], 16)
    require(inputs["betting"]["seed"] == derived, "the order of its bets is not that of the seed")
