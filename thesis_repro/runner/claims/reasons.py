"""What a reader should know of a claim that differs, by patterns over ids. The first match wins."""

# Causes that no ablation decides.
PINNED = {"fig2.2/*-zero-non-vacuous": "source_error", "fig1.1/axis": "unexplained"}

REASONS = {
    "fig1.1/axis": (
        "The author's public code computes neither the margin nor R, so the constant between the "
        "two axes cannot be traced. No conclusion rests on it."
    ),
    "fig1.1/translated-error": "The thesis gives no size for the shifts. This one was tried late.",
    "fig1.1/translated-below-elastic": (
        "The thesis gives the size of neither change, and their ratio decides the order. No "
        "variant that reproduces it keeps the elastic curve below the control's."
    ),
    "fig1.3/control-misordered": (
        "That is weak support: with the Parseval step the convolutional network no longer overfits "
        "the more, so nothing is misordered. The author's routine for the norm of a locally "
        "connected layer is unfinished, so we cannot compare ours with his."
    ),
    "fig1.3/elastic-misordered fig1.3/early-complexity fig1.3/same-order": (
        "This rests on the norm of a locally connected layer. The author's public routine for it "
        "is unfinished, so we cannot compare ours with his."
    ),
    "fig1.4/*": "The factor of 1.4 is in the author's code, and not in the text.",
    "fig2.[12]/mnist10-vi-zero": (
        "With the prior at 0, VI gains more than the 2 points allowed. Both bounds are vacuous, so "
        "the thesis's conclusion stands."
    ),
    "fig2.2/*-zero-non-vacuous": (
        "The caption contradicts the text, which makes this claim only for the prior at the "
        "initial weights. A prior at 0 pays for those weights too. Glorot's have a squared norm of "
        "about 750, and a bound below chance needs KL < n ln(classes), even at no risk. So the "
        "noise must have a deviation of at least 0.057, where the weights' own is 0.048."
    ),
    "fig2.3/*": (
        "The curves are bowls, but lopsided. Far from the minimum the cross-entropy follows the "
        "logits, which are piecewise cubic in the weights of three layers."
    ),
    "fig2.4/*-closed-form": (
        "The closed form is the tighter, as the thesis says, but by less. The gap depends on how "
        "well VI is optimised, and ours has large batches (docs/chapter2.md)."
    ),
    "table3.1/cifar2-prior": (
        "Ours is vacuous, as the thesis's is, but lower. The other two ways of merging the classes "
        "make an easier problem, and a value below chance."
    ),
    "table3.1/cifar5-prior table3.2/cifar?-* table3.3/cifar?-*": (
        "The thesis does not say how it merged CIFAR's classes, and that sets how hard the problem "
        "is."
    ),
    "table3.1/*-optimised figC.2/*": (
        "As the thesis describes it, this bound has a Chernoff term of 6.1 points that the prior's "
        "lacks. Without it our MNIST values are within range of the thesis's, but hardly ever "
        "below the prior's."
    ),
    "table3.2/mnist2-generative": (
        "Our generative layer is as good as the discriminative one, as in the thesis's other five "
        "cells."
    ),
    "fig3.3/transition": (
        "In high dimensions accuracy stays near the 75% of a classifier without a bias, since 80 "
        "clipped steps move the bias little. The thesis gives no rate."
    ),
    "fig3.4/mnist-closer": (
        "The layer's inputs come from a network that saw the training set, so its value is no "
        "bound. Our CIFAR networks overfit, and the value then falls near the validation error or "
        "below it."
    ),
    "talk.direct/* talk.coupled/*": (
        "Ours is the tighter. We invert the kl where the code behind the talk relaxes it, and our "
        "networks start from Glorot's weights (docs/talk.md)."
    ),
}
