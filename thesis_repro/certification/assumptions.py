"""The sentences in which a ledger says what its bound assumes."""

from thesis_repro.data.duplicates import INDEPENDENT

REPEATS = {
    None: (
        "Rows that are equal or nearly so, if any, are all honest repeats or all oversampled. No "
        "row was made from another by a larger change, such as a crop, a turn or strong noise."
    ),
    INDEPENDENT: "No row is a copy of another: any that are equal are honest repeats, as stated.",
}
FIXED_DESIGN = (
    "The architecture, any constants in it, the preprocessing and the seed were fixed without the "
    "n examples. If you tried k of them and kept the best, divide delta by k."
)
FIXED_TRAINING = (
    "The architecture, any constants in it, the preprocessing, the options and the seed were fixed "
    "without the n examples. If you ran k variants and kept the best, divide delta by k."
)
FIXED_SURROGATE = (
    "The surrogate's architecture, any constants in it, the preprocessing and the seed were fixed "
    "without the labelled examples. By default they are your model's. If you tried k of them and "
    "kept the best, divide delta by k."
)
FIXED_LOSS = "The loss, with its costs, tolerance or cap, was fixed without the n examples."
FIXED_METRICS = (
    "The metrics, the requirements, the list of classes, the slices and any threshold that you "
    "gave were fixed without the n examples. If you tried k variants, divide delta by k."
)
OTHER_MODEL = "The n examples played no part in training or choosing the other model either."
SAME_CLASSES = "At another mix of classes, the examples of each class stay as they are."
UNLABELLED = (
    "The unlabelled inputs are independent draws from the same distribution, and played no part in "
    "training or choosing the model or the surrogate."
)
GROUPS = (
    "Here an example is a whole group. n counts groups, a group's loss is the mean over its rows, "
    "and the bound is on that mean for a new group."
)
DRAWN = "No other seed was tried for the draws. If you tried k, divide delta by k."
NO_TRAINING_DATA = "None of them is a copy of a training example, which was not given to check."
NO_INPUTS = "No row is a copy of another. The inputs were not given to check."
PRIORS = {
    "zero": "The prior is centred at zero, and its variances are on a fixed grid.",
    "init": "The initial weights were not trained on the n examples, or chosen with them.",
    "prior": (
        "The prior was trained and chosen without the n examples, and its own rows were set aside "
        "without regard to their inputs or labels."
    ),
}
