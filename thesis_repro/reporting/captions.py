"""This module has each picture's caption, which says what to see in the default run."""

_HEADLINE = (
    "Each chapter brings the bound on MNIST nearer to the star. The spectral bound is off the "
    "scale, PAC-Bayes (sK-FAC) enters the shaded region, and private training (DP-SGD) does better."
)
_SWEEP = (
    "On the left, more copies move the curve to the right. On the right, the error at equal "
    "complexity falls as the share of copies rises. Only levels that every curve reaches are read."
)
_LATENT = (
    "Two classes at the last layer's input, on their two principal components. Most gather round "
    "their means, but several are skewed or have two modes."
)

CAPTIONS = {
    "fig1": _HEADLINE,
    "fig1.1": (
        "Along a grey line the complexity is the same, yet the two augmented sets lie below the "
        "control. The diamonds are the thesis's values, read by eye."
    ),
    "fig1.2": _SWEEP,
    "fig1.3": (
        "The convolutional network overfits more. In the thesis it also lies to the left of the "
        "locally connected one. Here it lies to the right, by much or little according to the norm."
    ),
    "fig1.4": (
        "Both kinds of layer follow the leading term of the prediction. Shared weights leave the "
        "mean alone, and widen the spread."
    ),
    "table1.1": "Using the layers' sparsity lowers the constant, the more so the deeper the net.",
    "figA.1": "The bound on a layer's noise counts the non-zeros in one row and in one column.",
    "figA.2": "Only a few positions of a filter touch any one pixel, whatever the image's size.",
    "figA.3": "Sorted by frequency, a convolution falls apart into small independent blocks.",
    "figA.4": "The same distance between the means costs less KL as the variance grows.",
    "figA.5": _SWEEP,
    "extra.random_labels": (
        "Once the labels are fitted, at the right of each panel, more random labels mean a higher "
        "complexity as well as a higher generalisation error."
    ),
    "extra.invariance": (
        "Translated copies move the curve to the right even when the pixels are scrambled. In the "
        "last panel, the architecture helps with small shifts, and the copies with large ones."
    ),
    "fig2.1": (
        "Moving the prior from 0 to the initial weights carries the curve into the shaded region. "
        "VI's points lie almost on the isotropic curve, so optimising the variances adds little."
    ),
    "fig2.2": (
        "On MNIST the prior at the initial weights is non-vacuous, and the prior at 0 is not. On "
        "CIFAR the two priors' curves coincide, and nothing enters the shaded region."
    ),
    "fig2.3": "Each direction gives a bowl, but a lopsided one over the widest posterior's range.",
    "fig2.4": (
        "On MNIST the closed form lies below VI, and the oracle below both. The bars mark the "
        "widest gaps. On CIFAR nothing is non-vacuous, and our oracle only guesses."
    ),
    "fig2.5": (
        "On this seed, sK-FAC lies below the best diagonal prior and posterior on two problems, "
        "though that oracle cheats. On MNIST-2 the order is reversed."
    ),
    "extra.learnt": (
        "Each bar adds one element of Dziugaite and Roy's method. The prior's centre gains the "
        "most, the variances next to nothing, and the learnt mean a good deal more."
    ),
    "extra.dead_units": (
        "On CIFAR, at the least beta, the noise on the flat weights alone takes the error to "
        "chance, and the noise on all the others does little harm."
    ),
    "fig3.1": (
        "DP-SGD's curve turns much nearer the origin than the isotropic one, and enters the shaded "
        "region on CIFAR-10 and CIFAR-5. On the dotted line the bound equals the thesis's."
    ),
    "fig3.2": _LATENT,
    "fig3.3": (
        "Accuracy collapses below a critical ε, which rises with the dimension. It rises more "
        "slowly than the lemma's rate."
    ),
    "fig3.4": (
        "Even a private last layer has a knee, below which its risk climbs. On MNIST the knee is "
        "beside the star, and on CIFAR it is well to the right of it."
    ),
    "fig3.5": _HEADLINE,
    "figC.1": "The lower bound packs many data sets into a ball that privacy cannot tell apart.",
    "figC.2": (
        "Compare the rings. Noise and the Chernoff term lift the bound from DP-SGD's (red) to the "
        "grey point, and fitting (blue) wins back a part on MNIST only. The dotted lines are the "
        "thesis's bounds."
    ),
    "figC.3": _LATENT,
    "talk.gibbs": (
        "The inverse temperature is how hard training pulls. Every bound reaches 100% by the time "
        "that it fits random labels. Lever's has the least value, and the private prior lasts "
        "longest."
    ),
    "talk.oracle": (
        "A prior that knows only the distribution is vacuous. Letting it see the first few "
        "examples removes most of the KL, until too few are left for the bound."
    ),
    "talk.predict": (
        "A run on a prefix follows the full run for most of its way, and then turns off. The same "
        "prefix in another order does almost as well."
    ),
    "talk.distance": "At its best, the prefix alone comes about as near as ghost samples do.",
    "talk.coupled": (
        "The bound falls steeply as soon as the prior sees a prefix, and rises again when few "
        "examples are left. Our curves have the shape of the published ones, and lie lower."
    ),
    "talk.half": (
        "Ghost samples help only while the prefix is short. A hold-out bound on the prior's own "
        "network is far tighter than either curve."
    ),
    "talk.covariance": "Even the best variance for every weight gains only a few points.",
    "talk.direct": (
        "With a prefix the bound comes close to the error itself. Most of that is the prior's "
        "doing: the posterior hardly moves from it."
    ),
    "talk.descent": "Even the steepest move from the prior lowers the risk by less than it costs.",
    "records": "Our certificates, filled, beside the best published bounds of the same kind.",
}
