"""What each series of a figure or table must pay, from the settings that its file records."""

from collections.abc import Iterator

from thesis_repro.certification.verify import delta_audit, theorems
from thesis_repro.certification.verify.findings import (
    Entry,
    Finding,
    Settled,
    Subjects,
    attempt,
    require,
)
from thesis_repro.certification.verify.theorems import MEAN, MONTE_CARLO, SAMPLE, TAIL

_MARGIN_GRID = 1701
_TALK = ("coupled", "direct", "prefix_holdout")


def subjects_of(content: Entry) -> Subjects:
    found: Subjects = {}
    for subject, _, point in _certified_points(content):
        found.setdefault(subject, []).append(point["certificate"])
    return found


def check(content: Entry) -> Iterator[Finding]:
    subjects = subjects_of(content)
    for subject, series, point in _certified_points(content):
        entry, entries = point["certificate"], subjects[subject]
        yield attempt(subject, theorems.check_bound, entry)
        if "training" in series:
            yield attempt(subject, delta_audit.check_entry, entry, entries, series)
            yield attempt(subject, _check_numbered, entry, content)
        else:
            yield attempt(subject, _check_point, point, series, len(entries), content)


def _certified_points(content: Entry) -> Iterator[tuple[str, Entry, Entry]]:
    stars = [
        {"dataset": name, "method": "holdout", "points": [point]}
        for name, point in content.get("datasets", {}).items()
    ]
    for series in (*content.get("series", []), *stars):
        names = (series.get(name) for name in ("dataset", "architecture", "method"))
        subject = "/".join(filter(None, names))
        yield from ((subject, series, point) for point in series["points"] if point["certificate"])


def _check_numbered(entry: Entry, content: Entry) -> Settled:
    is_first_release = content.get("versions", {}).get("stages", {}).get("record", 1) == 1
    require(is_first_release or "design" in entry["inputs"], "a record pays for earlier designs")
    return Settled(())


def _check_point(point: Entry, series: Entry, count: int, content: Entry) -> Settled:
    entry, settings, method = point["certificate"], content["settings"], series["method"]
    for name in {"empirical_risk", "kl", "n"} & {*point}:
        require(entry[name] == point[name], f"its {name} is not that of its point")
    corpus = "cifar" if series["dataset"].startswith("cifar") else "mnist"
    kind, runs, settled = ("pac_bayes", "gibbs"), 1, []
    size = settings.get("train_size")
    if method == "holdout":
        kind, priors, size = ("holdout", "deterministic"), 1, settings["test_size"]
    elif method == "margin":
        kind, priors, size = ("margin", "deterministic"), _MARGIN_GRID, settings["invariance_size"]
    elif method in _TALK:
        kind = ("holdout", "deterministic") if method == "prefix_holdout" else kind
        priors = _talk_priors(point, series, content)
        # A prefix is a whole number of batches.
        size = (1 - point["fraction"]) * settings["talk_size"] + settings["talk_batch_size"]
    elif method.startswith("dp_sgd"):
        grid = {"dp_sgd_optimised": "isotropic", "dp_sgd_refined": "refined"}.get(method)
        kind = ("private", "gibbs" if grid else "deterministic")
        runs = _private_runs(point, method, corpus, settings)
        priors = _grid(settings, grid, "deviation") if grid else 1
        settled = ["inputs.sampling_rate"] + ["inputs.steps"] * (method != "dp_sgd_tuned")
    elif method == "skfac_draw":
        kind = ("one_draw", "deterministic")
        priors = _grid(settings, "skfac", "variance") * settings["draw_count"]
    elif method.startswith("own:"):
        variances = entry["inputs"]["prior_variances"]
        priors = delta_audit.variance_events(variances) * (2 if len(variances) > 1 else 1)
    elif method.startswith("vi_"):
        priors = _grid(settings, f"vi_{corpus}_deviation", "")
    elif method.startswith("isotropic_"):
        priors = _grid(settings, "isotropic", "deviation")
    elif method == "closed_form":
        priors = _grid(settings, "closed_form", f"{corpus}_variance")
    else:
        require(method in ("skfac", "kronecker"), f"no rule covers the method {method!r}")
        priors = _grid(settings, method, "variance")
    require((entry["method"], entry["classifier"]) == kind, f"{method} has no such certificate")
    require(entry["n"] <= size, f"n is {entry['n']}, with only {size:.0f} examples")
    if entry["mc_samples"] and method not in _TALK:
        most = settings["mc_passes"] * entry["n"]
        require(entry["mc_samples"] <= most, f"it has only {most} samples")
        settled.append("mc_samples")
    require(kind[1] == "gibbs" or count <= runs * priors, "it has more points than its grid")
    events = {SAMPLE: runs * priors, MONTE_CARLO: count, TAIL: runs, MEAN: runs}
    paid = theorems.check_shares(entry, settings["delta"], events)
    return Settled([*paid.fields, *settled, "method", "classifier"])


def _grid(settings: Entry, prefix: str, quantity: str) -> int:
    """How many values it has. Its ends may coincide."""
    low, high = settings["_".join(filter(None, (prefix, quantity, "range")))]
    return int(settings[f"{prefix}_points"]) if low < high else 1


def _private_runs(point: Entry, method: str, corpus: str, settings: Entry) -> int:
    entry, is_tuned = point["certificate"], method == "dp_sgd_tuned"
    rate = min(1, settings["tuned_batch_size" if is_tuned else "dp_batch_size"] / entry["n"])
    steps = point["steps"] if is_tuned else settings[f"dp_{corpus}_steps"]
    theorems.check_mechanism(entry, rate, steps, point["noise_multiplier"])
    return len(settings["tuned_signals"]) if is_tuned else _grid(settings, "dp_noise", "")


def _talk_priors(point: Entry, series: Entry, content: Entry) -> int:
    settings = content["settings"]
    seeds = settings["talk_mlp_seeds" if series["architecture"] == "mlp" else "talk_conv_seeds"]
    epochs = settings["sgd_checkpoints"] if "stopping_error" in point else 1
    is_exact = series["method"] == "prefix_holdout"
    variances = 1 if is_exact else delta_audit.variance_events([point["prior_variance"]])
    return int(seeds * len({*settings["prefix_fractions"]}) * epochs * variances)
