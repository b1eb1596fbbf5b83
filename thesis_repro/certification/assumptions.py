"""The sentences in which a ledger says what its bound assumes."""

from thesis_repro.backends.choice import backend_in_words
from thesis_repro.data.duplicates import INDEPENDENT

REPEATS = {
    None: (
        "Any rows that are equal, or nearly equal, are either all separate cases (honest "
        "repeats) or all copies from oversampling. No row was made from another by a larger "
        "change, such as a crop, a rotation or strong noise."
    ),
    INDEPENDENT: (
        "No row is a copy of another. You stated that any equal rows are separate cases (honest "
        "repeats)."
    ),
}
FIXED_DESIGN = (
    "The architecture, any constants in it, the preprocessing and the seed were chosen without "
    "using the n examples. If you tried k variants and kept the best, divide delta by k."
)
FIXED_TRAINING = (
    "The architecture, any constants in it, the preprocessing, the options and the seed were "
    "chosen without using the n examples. If you tried k variants and kept the best, divide "
    "delta by k."
)
FIXED_SURROGATE = (
    "The surrogate's architecture, any constants in it, the preprocessing and the seed were "
    "chosen without using the labelled examples. By default the architecture is your "
    "model's. If you tried k variants and kept the best, divide delta by k."
)
FIXED_LOSS = "The loss, with its costs, tolerance or cap, was chosen without using the n examples."
FIXED_METRICS = (
    "The metrics, the requirements, the list of classes, the slices and any threshold that you "
    "gave were chosen without using the n examples. If you tried k variants, divide delta "
    "by k."
)
OTHER_MODEL = "The n examples played no part in training or choosing the other model either."
SAME_CLASSES = (
    "When the mix of classes changes, only their shares change. The examples of each class still "
    "come from the same source."
)
UNLABELLED = (
    "The unlabelled inputs are independent draws from the same distribution, and played no part in "
    "training or choosing the model or the surrogate."
)
GROUPS = (
    "Here an example is a whole group, so n counts groups. A group's loss is the mean over its "
    "rows, and the bound is on that mean for a new group."
)
JUDGED_ROWS = (
    "Each group was judged on one of its rows, drawn at random from the seed. The confidence "
    "covers those draws."
)
KNOWN_CLASSES = "The list of classes was known before the data was seen."
ONE_CALL = (
    "This posterior was certified once. If you called `certify` k times, with other weights or "
    "seeds, and kept the best, divide delta by k."
)
DRAWN = "The noisy copy was drawn with one seed only. If you tried k seeds, divide delta by k."
NO_TRAINING_DATA = (
    "None of the n examples is a copy of a training example. The training data was not given, so "
    "this could not be checked."
)
NO_INPUTS = "No row is a copy of another. The inputs were not given, so this could not be checked."
PRIORS = {
    "zero": "The prior is centred at zero, and its variances are on a fixed grid.",
    "init": "The initial weights were not trained on the n examples, or chosen with them.",
    "prior": (
        "The prior was trained and chosen without the n examples. The rows that it was trained "
        "on were set aside without using their inputs or labels."
    ),
}


def on_copy(backend: str) -> str:
    """Return the sentence for a bound that was proved on TensorFlow, for a user of this backend."""
    return (
        "The network is run by TensorFlow, as the result's predict runs it. The bound is on that "
        f"copy, and not on the same weights in {backend_in_words(backend)}, which rounds otherwise."
    )


def on_original_and_copy(backend: str) -> str:
    """Return the sentence for a bound for which the user's own network was run too."""
    return (
        f"The network is run by {backend_in_words(backend)}, as you gave it, or as its copy by "
        "TensorFlow. The bound is on both: each example was charged the larger of their losses."
    )
