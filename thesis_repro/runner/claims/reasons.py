"""This module says what is known about claims that are not simply reproduced."""

from thesis_repro.reporting.outcomes import Verdict
from thesis_repro.runner.claims.register import matches

UNKNOWN = "We do not know why."

# By patterns over the claims' ids. The first match wins.
REASONS = {
    "fig1.1/axis": (
        "The author's public code computes neither the margin nor R, so the constant between the "
        "two axes cannot be traced. No conclusion rests on it."
    ),
    "fig1.1/translated-at-last-line fig1.1/translated-under-elastic": (
        "The thesis gives the size of neither change to the images, and those sizes decide both "
        "the errors and their order."
    ),
    "fig*/*-falls": "This rests on the sizes that were chosen for Figure 1.1's effect.",
    "fig1.3/*-misordered fig1.3/early-complexity": (
        "This rests on the norm of a locally connected layer. The author's public routine for it "
        "is unfinished, so we cannot compare ours with his."
    ),
    "fig1.4/*": "The factor of 1.4 is in the author's code, and not in the text.",
    "table1.1/*": (
        "The thesis does not list the layers that it counted. We take each network's usual ones, "
        "and get values that round to half an order of magnitude more."
    ),
    "fig2.2/mnist10-vi-zero": (
        "With the prior at 0, VI gains more than the 2 points allowed. Both bounds are vacuous, so "
        "the thesis's conclusion stands."
    ),
    "fig2.2/prior-at-zero": (
        "The caption calls a prior at 0 non-vacuous, and the text does not. Such a prior pays for "
        "the initial weights too. Glorot's have a squared norm of about 750, and a bound below "
        "chance needs KL < n ln(classes), even at no risk. So the noise must have a deviation of "
        "at least 0.057, where the weights' own is 0.048."
    ),
    "fig2.3/*": (
        "The curves are bowls, but lopsided. Far from the minimum the cross-entropy follows the "
        "logits, which are piecewise cubic in the weights of three layers."
    ),
    "fig2.4/*-closed-form*": (
        "The caption describes a plot with a logarithmic risk axis, so it probably quotes the gap "
        "at equal risk. That gap is widest at low risk, away from the least bounds."
    ),
    "fig2.4/*-oracle-vacuous": (
        "Every point of our oracle is at or near chance, because its noise wakes dead units "
        "(extra.dead_units). Its bound is then vacuous whatever its KL. With a higher floor it "
        "errs less and is still vacuous, as the table of Figure 2.5 shows."
    ),
    "fig2.5/mnist2-*": (
        "The oracle is the tighter here, on every seed and at every floor that we tried. We do "
        "not know why."
    ),
    "fig2.4/mnist[15]*-oracle* fig2.5/*-skfac fig2.5/*-beats-oracle": (
        "The oracle divides by a curvature that is 0 for some weights. The thesis does not say "
        "what it does there, and that choice moves the oracle's bound by many points."
    ),
    "table3.1/*-posterior figC.2/*": (
        "Table 3.1 sets a posterior with weight noise against a network without any. By the text, "
        "the first also has a Chernoff term of 6.1 points, which appendix B calls a technicality."
    ),
    "figC.3/mnist5-*": "Our class 0 merges the digits 0 and 1, and has a mode for each.",
    "table3.2/mnist2-generative": (
        "Our generative layer is as good as the discriminative one. Its covariance is not "
        "singular, and a plain inverse gives the same error. We do not know why the thesis's is "
        "worse."
    ),
    "table3.3/mnist*-complexity": (
        "The knee is one of ten noise levels, and another draw of the noise can move it to the "
        "next. With one seed, a miss is weak evidence."
    ),
    "table3.1/cifar[25]-prior table3.2/cifar[25]-* table3.3/cifar[25]-*": (
        "The thesis does not say how it merged CIFAR's classes, and that sets how hard the problem "
        "is. We have not shown that to be the cause."
    ),
    "talk.direct/*-start talk.coupled/*-start talk.coupled/*-best talk.coupled/headline": (
        "Ours is the tighter. We invert the kl where the code behind the talk relaxes it, and our "
        "networks start from other weights. Undoing those closes much of the gap."
    ),
}


def reason_for(id: str, verdict: Verdict) -> str:
    """Return what a reader should know about a claim with this verdict, which may be nothing."""
    if verdict == "reproduced":
        return ""
    for patterns, reason in REASONS.items():
        if matches(id, patterns):
            return reason
    return "" if verdict == "conditional" else UNKNOWN
