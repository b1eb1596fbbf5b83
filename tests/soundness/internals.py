"""Every name inside the package that these tests touch, and the patches that make a case cheap."""

import pkgutil
import sys

import numpy as np
import tensorflow as tf

import thesis_repro

_NAMES = {
    "check_ledgers": "certification.verify:check_ledgers",
    "Evidence": "certification.verify.evidence:Evidence",
    "check_evidence": "certification.verify.evidence:check_evidence",
    "kinds": "certification.learners:LEARNERS",
    # For the economies.
    "Plan": "gibbs.keras_engine:Plan",
    "default_plan": "gibbs.keras_engine:default_plan",
    "learnt_plan": "gibbs.keras_engine:learnt_plan",
    "dense effort": "gibbs.search:DENSE_EFFORT",
    "other effort": "gibbs.search:OTHER_EFFORT",
    "best_of_each_family": "gibbs.search:Search.best_of_each_family",
    "scan": "gibbs.search:Search._scan",
    "FAMILIES": "gibbs.families:FAMILIES",
    "head iterations": "gibbs.head:ITERATIONS",
    "warm steps": "certification.pac_bayes.fitters:WARM_STEPS",
    "prefix steps": "certification.learners.prefix:LEAST_STEPS",
    "needs_compiling": "predictors.keras_model:KerasPredictor.needs_compiling",
    # For the planted faults.
    "kl_divergence": "gibbs.posterior:kl_divergence",
    "layer_gaussians": "gibbs.layer_gaussian:layer_gaussians",
    "count_errors": "gibbs.keras_engine:count_errors",
    "Ledger.gibbs": "bounds.ledger:Ledger.gibbs",
    "Ledger.exact": "bounds.ledger:Ledger.exact",
    "Ledger.one_draw": "bounds.ledger:Ledger.one_draw",
    "Ledger.for_class": "bounds.ledger:Ledger.for_class",
    "Ledger.disagreement": "bounds.ledger:Ledger.disagreement",
    "Ledger.issue": "bounds.ledger:Ledger.issue",
    "first_ranked": "picking.loop:first_ranked",
    "draw": "gibbs.draws:draw",
    "max_information": "bounds.theorems.private_run:ledger_max_information",
    "private draws": "dp.sgd:PrivateTrainer._draws",
    "fresh_copy": "networks.graph.copying:fresh_copy",
    "frozen_layers": "certification.pac_bayes.given_priors:frozen_layers",
    "split_at_prior_rows": "certification.pac_bayes.prior_rows:split_at_prior_rows",
    "held_out_sample": "data.arguments:held_out_sample",
    "sample_of": "data.duplicates:sample_of",
    "near_copy_groups": "data.near_copies:near_copy_groups",
    "reads_of": "networks.graph.tracing:reads_of",
    "require_priors_behaviour": "certification.checks.weight_coverage:require_priors_behaviour",
    "first_unanswered": "certification.checks.objections:first_unanswered",
    "find_stamps": "data.stamps:find_stamps",
    "plain_text": "data.cell_hashes:_plain_text",
    "require_same_again": "data.datasets:_require_same_again",
    "GroupNumbers": "data.groups:GroupNumbers.__call__",
    "require_untrained": "certification.checks.untrained_init:require_untrained",
}


def get(name):
    return pkgutil.resolve_name(f"thesis_repro.{_NAMES[name]}")


def replace(patch, name, value):
    """A function is also replaced in each module that has imported it."""
    old, (module, _, path) = get(name), _NAMES[name].partition(":")
    owner, _, attribute = path.rpartition(".")
    owners = [pkgutil.resolve_name(f"thesis_repro.{module}:{owner}")]
    if callable(old) and not owner:
        _import_users()
        ours = [each for key, each in sys.modules.items() if key.startswith("thesis_repro.")]
        owners = [each for each in ours if vars(each).get(attribute) is old]
    for each in owners:
        patch.setattr(each, attribute, value)


def _import_users():
    """A module that was first imported under a patch would keep the patched function for good."""
    return (
        thesis_repro.certify,
        thesis_repro.train,
        thesis_repro.PacBayesModel,
        pkgutil.resolve_name("thesis_repro.certification.with_training_data"),
        pkgutil.resolve_name("thesis_repro.certification.certified_predictor"),
        *map(pkgutil.resolve_name, get("kinds").values()),
    )


def replay(result, call):
    """Return what `verify --replay` holds against a result, or cannot confirm."""
    content, (_, x, y) = result.to_dict(), call.args
    groups = call.keywords.get("groups")
    evidence = get("Evidence").of(content, None, result.model, x, y, groups=groups, replay=True)
    findings = get("check_evidence")(content, evidence)
    return [text for each in findings for text in (each.failure, *each.settled.unconfirmed) if text]


def economise(patch, case):
    """Less effort on all that affects only how tight a bound is."""
    rng, plan = np.random.default_rng([case.seed, 3]), get("Plan")
    families, search = [*get("FAMILIES")], get("best_of_each_family")
    chosen = sorted({*rng.choice(families, rng.choice([1, 1, 1, 2])).tolist()}, key=families.index)
    replace(patch, "best_of_each_family", lambda self: search(self, chosen))
    # On random labels the best posterior forgets most of them, which would hide a small KL. So
    # half of the searches stop at their first posterior, which has little noise.
    scan, (scanned, trials) = get("scan"), [(1, 0), (7, 6)][rng.integers(2)]
    replace(patch, "scan", lambda self, family, steps: scan(self, family, steps[:scanned:2]))
    replace(patch, "dense effort", get("dense effort")._replace(examples=100, trials=trials))
    other = get("other effort")._replace(examples=50, block=50, trials=trials // 3)
    replace(patch, "other effort", other)
    for name in ("default_plan", "learnt_plan"):
        replace(patch, name, lambda network, n: plan(4) if network.per_example else plan(1, 5))
    replace(patch, "head iterations", 6)
    replace(patch, "warm steps", 2)
    replace(patch, "prefix steps", 1)
    # Tracing costs more than these small jobs do, but some cases still take the compiled path.
    # Picking takes too many steps for that, and Keras 2's dropout repeats itself only if compiled.
    if rng.random() > 0.02 and case.route != "train picked":
        replace(patch, "needs_compiling", False)
        # DP-SGD may take one example at a time, which is far too slow without compiling.
        tf.config.run_functions_eagerly(case.route != "train private" or not case.size)
