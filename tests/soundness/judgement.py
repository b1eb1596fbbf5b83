"""Makes the call of one case, and judges what comes back."""

import collections
import traceback
import warnings
from typing import Any, NamedTuple

# The bounds of a correct call hold together except with this probability. So a bound that is below
# the true risk by any amount is a failure, and 2,000 models raise a false alarm at most once in
# 500 runs.
DELTA = 1e-6


class Outcome(NamedTuple):
    case: Any
    training_error: float
    bounds: list  # pairs of a kind and a bound
    objections: list  # the checker's
    said: str = ""  # the refusal, or the warnings
    crash: str | None = None
    number: int | None = None  # its place in the endless list of all cases

    @property
    def false_bounds(self):
        return [(kind, bound) for kind, bound in self.bounds if not bound >= self.case.true_risk]

    @property
    def withheld(self):
        """The kinds that the route gives, and that this call did not."""
        return self.case.kinds - {kind for kind, _ in self.bounds}

    def __str__(self):
        case = self.case
        return (
            f"{case.route}, {case.hazard or 'no hazard'}, true risk {case.true_risk:.3f}; "
            f"to repeat it: --soundness=1 --soundness-from={self.number}"
        )


def judge(case, call, training_error, check_ledgers, replay):
    try:
        with warnings.catch_warnings():
            # A warning does not excuse a false bound.
            warnings.simplefilter("ignore")
            result = call()
    except ValueError as error:
        return Outcome(case, training_error, [], [], said=repr(error))
    except Exception:
        return Outcome(case, training_error, [], [], crash=traceback.format_exc())
    bounds, by_class = [], collections.defaultdict(lambda: [1.0] * case.classes)
    for each in result.certificates:
        if "class" in each.inputs:
            by_class[f"{_kind(case, each)} by class"][each.inputs["class"]] = each.bound
        else:
            bounds.append((_kind(case, each), each.bound))
    # One class can be learnt at the others' cost, so only the mean of their risks is known.
    bounds += [(kind, sum(found) / case.classes) for kind, found in by_class.items()]
    objections = [check.failure for check in check_ledgers(result.to_dict()) if check.failure]
    if case.route == "train picked":
        objections += replay(result, call)
    return Outcome(case, training_error, bounds, objections, " ".join(result.warnings))


def _kind(case, certificate):
    names = {"holdout": "hold-out", "pac_bayes": "PAC-Bayes", "one_draw": "one draw"}
    method = names.get(certificate.method, certificate.method)
    about = certificate.inputs["prior" if method == "PAC-Bayes" else "covers"]
    return f"{'train: ' * case.route.startswith('train')}{method}, {about}"


def table(outcomes):
    ratios = collections.defaultdict(list)
    for outcome in outcomes:
        for kind, bound in outcome.bounds:
            ratios[kind].append(bound / outcome.case.true_risk)
    hazards = [each for each in outcomes if each.case.hazard]
    refused = [each for each in outcomes if each.withheld and not each.crash]
    lines = [
        f"{len(outcomes)} models, {len(hazards)} with a hazard; {len(refused)} refused in whole or "
        f"part, {sum(not each.case.hazard for each in refused)} of them with no hazard; "
        f"{sum(bool(each.false_bounds) for each in outcomes)} with a false certificate",
        f"{'kind':40}{'issued':>7}{'false':>7}  lowest bound / true risk",
    ]
    for kind, found in sorted(ratios.items()):
        lines.append(f"{kind:40}{len(found):7}{sum(r < 1 for r in found):7}  {min(found):.3f}")
    return "\n".join(lines)
