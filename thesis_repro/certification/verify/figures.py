"""Check that each series of a figure or table pays for its grid, as its file's settings give it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from thesis_repro.certification.verify import delta_audit, theorems
from thesis_repro.certification.verify.findings import (
    Finding,
    Settled,
    Subjects,
    attempt,
    require,
)
from thesis_repro.certification.verify.theorems import MEAN, MONTE_CARLO, SAMPLE, TAIL
from thesis_repro.store.files import Document

MARGIN_GRID = 1701
_HOLDOUTS_OF_THE_TALK = ("prefix_holdout", "ghost_holdout")
_METHODS_OF_THE_TALK = ("coupled", "coupled_ghost", "direct", *_HOLDOUTS_OF_THE_TALK)
# The private series that add a posterior, each with the setting that names its grid of priors.
_GRID_OF_PRIVATE_POSTERIOR = {"dp_sgd_optimised": "isotropic", "dp_sgd_refined": "refined"}


class _Rule(NamedTuple):
    """A rule says what the certificates of a series must be, and what they must pay for.

    Attributes:
        method: The `method` of their ledgers.
        classifier: The `classifier` of their ledgers.
        most_examples: The largest n that the settings allow.
        priors: The number of priors, or of fixed predictors, that a point was chosen from.
        runs: The number of private runs that a point was chosen from.
        settled: The fields that were confirmed while those were counted.
    """

    method: str
    classifier: str
    most_examples: float
    priors: int
    runs: int = 1
    settled: Sequence[str] = ()


def subjects_of(content: Document) -> Subjects:
    """Return the ledgers of each series, under a name such as "mnist10/skfac"."""
    subjects: Subjects = {}
    for subject, _, point in _certified_points(content):
        subjects.setdefault(subject, []).append(point["certificate"])
    return subjects


def check(content: Document) -> Iterator[Finding]:
    """Yield the findings on each certified point: on its bound, and on its share of delta."""
    subjects = subjects_of(content)
    for subject, series, point in _certified_points(content):
        ledger = point["certificate"]
        ledgers = subjects[subject]
        yield attempt(subject, theorems.check_bound, ledger)
        if "training" in series:
            # The series of a record is the result of one call of `train`.
            yield attempt(subject, delta_audit.check_ledger, ledger, ledgers, series)
            yield attempt(subject, _check_design_is_numbered, point, content)
        else:
            yield attempt(subject, _check_point, point, series, len(ledgers), content)


def _certified_points(content: Document) -> Iterator[tuple[str, Document, Document]]:
    """Yield each point that has a certificate, as its subject, its series and the point itself."""
    all_series = list(content.get("series", []))
    # The hold-out bound of each data set stands outside the series, and counts as one of its own.
    for name, point in content.get("datasets", {}).items():
        all_series.append({"dataset": name, "method": "holdout", "points": [point]})
    for series in all_series:
        names = [series.get(name) for name in ("dataset", "architecture", "method")]
        subject = "/".join(name for name in names if name)
        for point in series["points"]:
            if point["certificate"]:
                yield subject, series, point


def _check_design_is_numbered(point: Document, content: Document) -> Settled:
    """Require that a record says which of its designs it is, unless it is of the first release."""
    stages = content.get("versions", {}).get("stages", {})
    is_first_release = stages.get("record", 1) == 1 and "picked_record" not in stages
    is_numbered = is_first_release or "design" in point["certificate"]["inputs"]
    require(
        is_numbered,
        "a record must set aside a share of delta for the designs that were tried before it",
    )
    return Settled(())


def _check_point(point: Document, series: Document, points: int, content: Document) -> Settled:
    """Check one point of a series that has this many certified `points`."""
    ledger = point["certificate"]
    settings = content["settings"]
    method = series["method"]
    for name in ("empirical_risk", "kl", "n"):
        if name in point:
            require(ledger[name] == point[name], f"its {name} is not that of its point")

    rule = _rule_for(point, series, settings)
    is_right_kind = ledger["method"] == rule.method and ledger["classifier"] == rule.classifier
    require(is_right_kind, f"the method {method} does not give this kind of certificate")
    require(
        ledger["n"] <= rule.most_examples,
        f"it counts n = {ledger['n']} examples, but only {rule.most_examples:.0f} were available",
    )
    settled = [*rule.settled, "method", "classifier"]
    if ledger["mc_samples"] and method not in _METHODS_OF_THE_TALK:
        most = settings["mc_passes"] * ledger["n"]
        require(
            ledger["mc_samples"] <= most,
            f"it counts more Monte Carlo samples than the {most} that its passes give",
        )
        settled.append("mc_samples")
    # Any number of posteriors can share a prior. A fixed predictor needs an event of its own.
    if rule.classifier != "gibbs":
        require(points <= rule.runs * rule.priors, "it has more points than its grid")

    events = {
        SAMPLE: rule.runs * rule.priors,
        MONTE_CARLO: points,
        TAIL: rule.runs,
        MEAN: rule.runs,
    }
    paid = theorems.check_shares(ledger, settings["delta"], events)
    return Settled([*paid.fields, *settled])


def _rule_for(point: Document, series: Document, settings: Document) -> _Rule:
    """Return the rule of the series that this point belongs to."""
    method = series["method"]
    corpus = "cifar" if series["dataset"].startswith("cifar") else "mnist"
    if method == "holdout":
        return _Rule("holdout", "deterministic", settings["test_size"], priors=1)
    if method == "margin":
        return _Rule("margin", "deterministic", settings["invariance_size"], MARGIN_GRID)
    if method in _METHODS_OF_THE_TALK:
        return _rule_of_the_talk(point, series, settings)
    if method.startswith("dp_sgd"):
        return _private_rule(point, method, corpus, settings)
    if method == "skfac_draw":
        draws = _grid_size(settings, "skfac", "variance") * settings["draw_count"]
        return _Rule("one_draw", "deterministic", settings["train_size"], draws)
    priors = _pac_bayes_priors(point, method, corpus, settings)
    return _Rule("pac_bayes", "gibbs", settings["train_size"], priors)


def _pac_bayes_priors(point: Document, method: str, corpus: str, settings: Document) -> int:
    """Return the number of priors that a PAC-Bayes series of this method chooses from."""
    if method.startswith("own:"):
        variances = point["certificate"]["inputs"]["prior_variances"]
        return delta_audit.layerwise_variance_events(variances)
    if method == "learnt":
        return delta_audit.variance_events([point["prior_variance"]])
    if method.startswith("vi_"):
        return _grid_size(settings, f"vi_{corpus}_deviation")
    if method.startswith("isotropic_"):
        return _grid_size(settings, "isotropic", "deviation")
    if method == "closed_form":
        return _grid_size(settings, "closed_form", f"{corpus}_variance")
    require(method in ("skfac", "kronecker"), f"no rule covers the method {method!r}")
    return _grid_size(settings, method, "variance")


def _private_rule(point: Document, method: str, corpus: str, settings: Document) -> _Rule:
    """Return the rule of a DP-SGD series, once the ledger is seen to pay for the point's run."""
    ledger = point["certificate"]
    if method == "dp_sgd_tuned":
        batch_size = settings["tuned_batch_size"]
        steps = point["steps"]
        runs = len(settings["tuned_signals"])
        settled = ["inputs.sampling_rate"]
    else:
        batch_size = settings["dp_batch_size"]
        steps = settings[f"dp_{corpus}_steps"]
        runs = _grid_size(settings, "dp_noise")
        settled = ["inputs.sampling_rate", "inputs.steps"]
    rate = min(1, batch_size / ledger["n"])
    theorems.check_mechanism(ledger, rate, steps, point["noise_multiplier"])

    if method not in _GRID_OF_PRIVATE_POSTERIOR:
        return _Rule("private", "deterministic", settings["train_size"], 1, runs, settled)
    priors = _grid_size(settings, _GRID_OF_PRIVATE_POSTERIOR[method], "deviation")
    return _Rule("private", "gibbs", settings["train_size"], priors, runs, settled)


def _rule_of_the_talk(point: Document, series: Document, settings: Document) -> _Rule:
    """Return the rule of a series whose prior is one seed's network, trained on one prefix."""
    if series["architecture"] == "mlp":
        seeds = settings["talk_mlp_seeds"]
    else:
        seeds = settings["talk_conv_seeds"]
    networks = seeds * len(set(settings["prefix_fractions"]))
    if "stopping_error" in point:
        networks *= settings["sgd_checkpoints"]
    size = settings["talk_size"]
    if "half_error" in settings:
        size //= 2  # the other half supplies the ghost examples
    # A prefix is a whole number of batches, so it may be up to one batch short of its fraction.
    most_examples = (1 - point["fraction"]) * size + settings["talk_batch_size"]
    if series["method"] in _HOLDOUTS_OF_THE_TALK:
        return _Rule("holdout", "deterministic", most_examples, int(networks))
    variances = delta_audit.variance_events([point["prior_variance"]])
    return _Rule("pac_bayes", "gibbs", most_examples, int(networks * variances))


def _grid_size(settings: Document, grid: str, quantity: str | None = None) -> int:
    """Return the number of values on a grid, which is 1 if its two ends coincide."""
    name = f"{grid}_{quantity}" if quantity else grid
    low, high = settings[f"{name}_range"]
    if low < high:
        return int(settings[f"{grid}_points"])
    return 1
