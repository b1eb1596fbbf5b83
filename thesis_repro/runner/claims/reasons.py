"""Why claims differ, as far as we could find, by a pattern over their ids. The first match wins."""

REASONS = {
    "fig1.4/*": (
        "The curve in the author's code has a factor of 1.4 that the text does not mention. It is "
        "an upper estimate, and without that factor it is within 9% of every measured mean."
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
}
