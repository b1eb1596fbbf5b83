"""These classes hold what the flags say, apart from the experiments' settings."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from thesis_repro.certification.checks.objections import WORDS, words_given
from thesis_repro.certification.curves.methods import METHODS
from thesis_repro.certification.learners.options import TrainingOptions
from thesis_repro.errors import UserError
from thesis_repro.setting_fields import Section


def _flag(description: str, default: Any = None) -> Any:
    return dataclasses.field(default=default, metadata={"help": description})


@dataclasses.dataclass(frozen=True)
class ModelOptions:
    """These are the flags of the commands for a user's own model."""

    model: str | None = _flag(
        "Your model, as a .keras or .h5 file. A bound from a test set alone also takes an .onnx "
        "file, and for `certify` a file of the model's predictions."
    )
    data: str | None = _flag(
        "The data. It may be a table (CSV, Excel, JSON Lines, Parquet or Feather), an .npz file, "
        "two arrays as x.npy,y.npy, or a folder with a subfolder for each class."
    )
    label: str | None = _flag(
        "The column or the array that holds the labels. Name several columns as a,b,c."
    )
    ignore: Sequence[str] = _flag(
        "Columns that the model must not use as inputs, such as id,date.", ()
    )
    group: str | None = _flag(
        "The column that says which rows belong together, such as patient. The bounds then count "
        "groups, and not rows. For a folder of files, give the word subfolder."
    )
    init: str | None = _flag(
        "A copy of the model that was saved before training. It gives a bound on the model with "
        "noise on its weights, and needs no test set."
    )
    prior: str | None = _flag(
        "The same architecture, trained on other data or on a random part of --data. The bound "
        "measures how far the model has moved from it. It needs --prior_rows."
    )
    prior_rows: str | None = _flag(
        "The rows of --data that --prior was trained on, as a file of row numbers, a range such "
        "as 0:30000, or none."
    )
    holdout: str | None = _flag(
        "A test set, which played no part in training or choosing the model. It usually gives "
        "the lowest bound."
    )
    classes: Sequence[str] = _flag(
        "The labels in the order of the model's outputs. By default they are sorted.", ()
    )
    divide_by: float = _flag("Divide the inputs by this, such as 255 for pixels.", 1.0)
    decimal: str | None = _flag(
        "The decimal mark of a table, '.' or ','. Give it if a cell such as 1,234 could be read "
        "both ways."
    )
    encoding: str | None = _flag("A CSV file's code page, if it is not Unicode or Windows-1252.")
    kinds: Sequence[str] = _flag(
        "How to read some columns, as in zip:code,floor:category. The other kinds are number, "
        "amount, date, day_first, month_first, text, vector and id.",
        (),
    )
    allow_overlap: bool = _flag(
        "Count test rows that also occur in the training data as errors, instead of refusing the "
        "test set.",
        False,
    )
    repeats: str | None = _flag(
        "Give `independent` if equal rows are separate cases, as in a survey, and not copies. "
        "Otherwise they count once."
    )
    assume: Sequence[str] = _flag(
        "Confirm an assumption that only you can know to be true. A refusal names the one that "
        f"it needs, and the certificate records it. The choices are {', '.join(WORDS)}.",
        (),
    )
    loss: str | None = _flag(
        "What to bound. The default is zero_one, the share of wrong predictions. The others are "
        "top_k:K, hamming, tolerance:MISS, absolute:CAP, squared:CAP, and a matrix of costs with "
        "a row for each true class, such as [[0,1],[5,0]] or costs.npy."
    )
    unlabelled: str | None = _flag(
        "Inputs without labels that the model never saw. They give a bound on the model itself, "
        "by comparing it with a second network, the surrogate."
    )
    surrogate: str | None = _flag(
        "The architecture of the surrogate for --unlabelled. By default it is the model's."
    )
    draws: int = _flag(
        "Make this many copies of the model with random noise on their weights, and certify the "
        "best as an ordinary Keras model.",
        0,
    )
    per_class: bool = _flag("Also bound the error in each class.", False)
    class_weight: str | None = _flag(
        "How much each class counts in training. Give balanced, or a weight for each class as in "
        "1,20."
    )
    require: Sequence[str] = dataclasses.field(
        default=(),
        metadata={
            "help": (
                "Exit with status 1 unless this is proved. For `evaluate`, give limits such as "
                "'recall>=0.6,error<=0.08'. For `certify` and `train`, give the highest bound "
                "that you accept, such as 0.05 for 5%."
            ),
            "type": list,
        },
    )
    predictions: str | None = _flag(
        "The model's saved predictions, in place of --model. Name columns of --data, or a file "
        "of their own."
    )
    metrics: Sequence[str] = _flag(
        "The metrics to guarantee: any of error, precision, recall, specificity, f1, auc, "
        "balanced_accuracy, macro_f1 and brier, or a loss such as absolute:10.",
        ("error",),
    )
    positive: str | None = _flag("The class that precision, recall, F1 and AUC are about.")
    threshold: str | None = _flag(
        "Predict the positive class where its probability is at least this. With `auto`, a "
        "threshold is chosen that meets --require."
    )
    by: str | None = _flag(
        "A column that divides the test set into slices, such as region. Each slice gets its own "
        "guarantees."
    )
    against: str | None = _flag("Another model to compare with, as its file or its predictions.")
    trained_on: str | None = _flag(
        "The model's training data, which is searched for rows that are also in --data."
    )
    class_mix: Sequence[str] = _flag(
        "The share that you expect each class to have in use, as in 0.98,0.02, if that differs "
        "from the test set.",
        (),
    )
    backbone: str | None = _flag(
        "A pretrained network to put a new last layer on, in place of --model. Give a name such "
        "as hf://facebook/dinov2-small, or a folder."
    )
    backbone_size: int | None = dataclasses.field(
        default=None,
        metadata={
            "help": (
                "The side in pixels that the backbone's images are resized to (224 by default), or "
                "the most tokens that it reads of a text (128)."
            ),
            "type": int,
        },
    )
    replay: bool = _flag(
        "Repeat the picking and the training, to check a result of --prior_kind=picked.", False
    )
    methods: Sequence[str] = _flag(
        f"The methods that get a curve. By default, all of them do: {', '.join(METHODS)}.", ()
    )
    input_norm: float | None = dataclasses.field(
        default=None,
        metadata={
            "help": (
                "The largest Euclidean norm that any input can have, which you must know without "
                "the data. The spectral bound needs it for a certificate."
            ),
            "type": float,
        },
    )
    allow_code: bool = _flag("Load a model file even if that runs code from it.", False)

    @property
    def kind_by_column(self) -> dict[str, str]:
        """This has the kind that --kinds gives each of its columns."""
        parts = (each.rpartition(":") for each in self.kinds)
        return {name: kind.strip() for name, _, kind in parts}

    def __post_init__(self) -> None:
        if "" in self.kind_by_column:
            raise UserError("--kinds takes a column and its kind, as in --kinds=zip:code,day:date.")
        words_given(self.assume)
        if self.decimal not in (None, ".", ","):
            raise UserError(f"--decimal must be '.' or ',', not {self.decimal!r}.")
        if self.prior_rows == "":
            raise UserError(
                "--prior_rows is empty. If the prior saw no row, give --prior_rows=none."
            )
        for name in (
            "model",
            "init",
            "prior",
            "holdout",
            "unlabelled",
            "surrogate",
            "group",
            "backbone",
            "predictions",
            "positive",
            "threshold",
            "by",
            "against",
            "trained_on",
        ):
            if getattr(self, name) == "":
                raise UserError(f"--{name} is empty: give it a value, or leave the flag out.")


@dataclasses.dataclass(frozen=True)
class SweepOptions:
    """These flags say how often and where the experiments run."""

    seeds: int = _flag(
        "Repeat the run with this many seeds, counting up from --seed, and draw the spread of "
        "the results.",
        1,
    )
    workers: int = _flag(
        "The number of local processes that share the work. With 0, as many are used as the "
        "cores and the memory allow.",
        0,
    )
    scheduler: str | None = _flag("The address of a Dask cluster to run the work on.")
    threads: int = _flag(
        "The number of threads for one operation. With 0, `reproduce` uses one and the other "
        "commands use all the cores.",
        0,
    )

    def __post_init__(self) -> None:
        for name, least in (("seeds", 1), ("workers", 0), ("threads", 0)):
            if (value := getattr(self, name)) < least:
                raise UserError(f"--{name} must be {least} or more, not {value}.")
        if self.scheduler == "":
            raise UserError("--scheduler is empty: give an address, such as tcp://host:8786.")
        if self.scheduler and self.workers > 1:
            raise UserError(
                "Give --workers or --scheduler, but not both: a cluster has workers of its own."
            )


@dataclasses.dataclass(frozen=True)
class Options:
    """This is a whole command line, parsed."""

    words: Sequence[str]  # the command and its arguments
    given: Sequence[str]  # the flags that were set
    ids: Sequence[str]
    out: Path
    data_dir: Path | None
    cache_dir: Path
    seed: int
    quick: bool
    sections: Sequence[Section]
    own: ModelOptions
    training: TrainingOptions
    sweep: SweepOptions
