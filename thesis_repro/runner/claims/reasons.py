"""What a reader should know of a claim that differs, by patterns over ids. The first match wins."""

_MERGING = (
    "The thesis does not say how it merged CIFAR's classes, and that sets how hard the problem is. "
    "This is the likely cause: on CIFAR-10, where nothing is merged, the private bound and the "
    "knee agree."
)
_OPTIMISED = (
    "Optimising the posterior never helps here. The last iterate of SGD at the thesis's rate of "
    "0.15 is noisy (a tenth of that rate takes MNIST-5 to 25.8%), and the posterior must carry "
    "noise of deviation at least 0.031, which the prior alone does not. We also try only 2 priors "
    "and 3 penalties, and the largest penalty is often the best."
)

# Causes that no ablation decides.
PINNED = {"fig2.2/*-zero-non-vacuous": "source_error", "fig1.1/axis": "unexplained"}

REASONS = {
    "talk.direct/*-start": (
        "Ours is tighter. The likely cause is the objective, a smooth 0-1 loss with the KL "
        "weighted by the bound's own slope, but we have not isolated it."
    ),
    "fig2.[12]/mnist10-vi-zero": (
        "With the prior at 0, VI gains slightly more than the 2 points allowed. Both bounds are "
        "vacuous, so the thesis's conclusion stands."
    ),
    "fig2.2/*-zero-non-vacuous": (
        "With the prior at 0 the KL charges for the random initial weights too, and no bound beats "
        "chance. The thesis's text makes the claim only for the prior at the initial weights, so "
        "its caption is probably a slip."
    ),
    "fig2.3/*": (
        "The curves are bowls, but lopsided: the directions that fit worst are 1.7 to 3.4 times as "
        "high at one end as at the other. Far from the minimum the cross-entropy follows the "
        "logits, which are piecewise cubic in the weights of three layers."
    ),
    "fig2.4/*-closed-form": (
        "The gain is larger because our VI is poor: at the thesis's rate of 0.1, Adam's jitter in "
        "the variances costs KL (docs/chapter2.md). Against the isotropic posterior, the closed "
        "form gains only 2 to 3 points."
    ),
    "fig2.5/*": (
        "Our oracle is stronger, because we search for its floor on the curvature, which the "
        "thesis does not mention. With --oracle_floors=1e-10, sK-FAC gains 5.9 points on "
        "MNIST-10 and 5.7 on MNIST-5, within the tolerance. On MNIST-2 the oracle still leads by "
        "1.8, and we have not found why."
    ),
    "table3.1/cifar?-prior": _MERGING,
    "table3.1/cifar2-optimised": (
        "On CIFAR-2 our best optimised posterior errs about half the time, so its bound is that "
        "of a guess. It is vacuous, like the thesis's."
    ),
    "table3.1/*-optimised": _OPTIMISED,
    "figC.2/*": _OPTIMISED,
    "table3.2/mnist2-generative": (
        "Our generative layer is as good as the discriminative one, as in the thesis's other five "
        "cells. Its 24% may come from inverting a nearly singular covariance; we use a "
        "pseudo-inverse."
    ),
    "table3.2/cifar*-discriminative": (
        "The thesis does not say how long it trained this layer. Ten epochs leave ours 6 to 9 "
        "points above the whole network's own training error. On CIFAR-5 and CIFAR-2 the unknown "
        "merging of classes matters too."
    ),
    "table3.2/cifar5-generative": _MERGING,
    "fig3.3/*": (
        "The transition is clear up to 30 dimensions. Beyond that, accuracy stays near the 75% "
        "of a classifier without a bias, so the 75% contour says little. Probably 80 clipped steps "
        "at our rate of 0.15 move the bias too little; the thesis gives no rate."
    ),
    "table3.3/*-predicted": (
        "Our synthetic transition stops rising at about 30 dimensions: see fig3.3."
    ),
    "table3.3/mnist*-dimension": (
        "The thesis says neither which linear classifier it used nor what counts as degrading. "
        "Ours may lose half a point, and its accuracy keeps creeping up with more directions, so "
        "the dimension depends strongly on that tolerance."
    ),
    "table3.3/cifar2-*": _MERGING,
    "talk.coupled/*": (
        "Ours are tighter, with and without a prefix. We standardise each image alone, check the "
        "stopping error four times an epoch, and take the posterior's variances from the Fisher "
        "information, where the code behind the talk uses gradient descent. We have not isolated "
        "which of these gives the gain."
    ),
}
