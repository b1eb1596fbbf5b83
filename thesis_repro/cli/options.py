"""These classes hold what the flags say, apart from the experiments' settings."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from thesis_repro.certification.checks.objections import WORDS, words_given
from thesis_repro.certification.learners.options import TrainingOptions
from thesis_repro.errors import UserError
from thesis_repro.setting_fields import Section


def _flag(description: str, default: Any = None) -> Any:
    return dataclasses.field(default=default, metadata={"help": description})


@dataclasses.dataclass(frozen=True)
class ModelOptions:
    """These are the flags of the commands for a user's own model."""

    model: str | None = _flag(
        "Your model, as a .keras or .h5 file. On a test set alone, an .onnx file will do too, and "
        "for `certify` so will its predictions."
    )
    data: str | None = _flag(
        "The data: CSV, Excel, JSON Lines, Parquet, Feather, .npz, x.npy,y.npy, or class folders."
    )
    label: str | None = _flag(
        "The column, or the array, that holds the labels; for several columns, a,b,c."
    )
    ignore: Sequence[str] = _flag("Columns that are no inputs, such as id,date.", ())
    group: str | None = _flag(
        "The column that says which rows belong together, such as patient; for a folder, subfolder."
    )
    init: str | None = _flag("The model as it was before training.")
    prior: str | None = _flag("The same architecture, trained without the bound's examples.")
    prior_rows: str | None = _flag("The rows that the prior saw: a file, 0:30000 or none.")
    holdout: str | None = _flag("Data that played no part in training or choosing the model.")
    classes: Sequence[str] = _flag("The labels in the model's order; by default, sorted.", ())
    divide_by: float = _flag("Divide the inputs by this, such as 255 for pixels.", 1.0)
    decimal: str | None = _flag("A table's decimal mark, . or , where it is ambiguous.")
    encoding: str | None = _flag("A CSV file's code page, if it is not Unicode or Windows-1252.")
    kinds: Sequence[str] = _flag(
        "What columns are, as zip:code,floor:category. The other kinds are number, amount, date, "
        "day_first, month_first, text, vector and id.",
        (),
    )
    allow_overlap: bool = _flag("Count held-out rows that occur in training as errors.", False)
    repeats: str | None = _flag("Say `independent` if equal rows are honest repeats, not copies.")
    assume: Sequence[str] = _flag(
        f"Your word on what only you can know, which the ledger records: {', '.join(WORDS)}.", ()
    )
    loss: str | None = _flag(
        "zero_one (default), top_k:K, hamming, tolerance:MISS, absolute:CAP, squared:CAP, or costs "
        "such as [[0,1],[5,0]] or costs.npy, with a row for each true class."
    )
    unlabelled: str | None = _flag("Fresh inputs without labels, for a bound on the model itself.")
    surrogate: str | None = _flag(
        "The architecture to compare with on them; by default, the model's."
    )
    draws: int = _flag("Draw this many networks from the posterior, and certify the best.", 0)
    per_class: bool = _flag("Bound each class's error too.", False)
    class_weight: str | None = _flag("For training: balanced, or a weight for each class, as 1,20.")
    require: Sequence[str] = dataclasses.field(
        default=(),
        metadata={
            "help": "Exit with 1 unless this is proved. For `evaluate`, limits such as "
            "'recall>=0.6,error<=0.08'. Otherwise, the most that the first bound may be.",
            "type": list,
        },
    )
    predictions: str | None = _flag(
        "In place of --model: its predictions, as columns of --data or as a file of their own."
    )
    metrics: Sequence[str] = _flag(
        "Any of error, precision, recall, specificity, f1, auc, balanced_accuracy, macro_f1 and "
        "brier, or a loss such as absolute:10.",
        ("error",),
    )
    positive: str | None = _flag("The class that precision, recall, F1 and AUC are about.")
    threshold: str | None = _flag(
        "Predict the positive class from this probability up, or `auto` to meet --require."
    )
    by: str | None = _flag("A column, each of whose values gets the same metrics.")
    against: str | None = _flag("Another model to compare with: its file, or its predictions.")
    trained_on: str | None = _flag("The training data, to check that none of it is in --data.")
    class_mix: Sequence[str] = _flag("Another share for each class, as 0.98,0.02.", ())
    backbone: str | None = _flag(
        "In place of --model: a pretrained network, as hf://facebook/dinov2-small or a folder."
    )
    backbone_size: int | None = dataclasses.field(
        default=None,
        metadata={"help": "Its images' side (224), or its texts' most tokens (128).", "type": int},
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
            raise UserError(f"--decimal must be . or , and not {self.decimal!r}.")
        if self.prior_rows == "":
            raise UserError(
                "--prior_rows is empty. If the prior saw no row, say --prior_rows=none."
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

    seeds: int = _flag("Repeat with this many seeds, from --seed up, and draw the spread.", 1)
    workers: int = _flag(
        "Local processes for the stages; 0 is as many as cores and memory allow.", 0
    )
    scheduler: str | None = _flag("Run them on the Dask cluster at this address.")
    threads: int = _flag(
        "Threads for one operation; 0 is 1 for `reproduce`, and else all cores.", 0
    )

    def __post_init__(self) -> None:
        for name, least in (("seeds", 1), ("workers", 0), ("threads", 0)):
            if (value := getattr(self, name)) < least:
                raise UserError(f"--{name} must be {least} or more, not {value}.")
        if self.scheduler == "":
            raise UserError("--scheduler is empty: give an address, such as tcp://host:8786.")
        if self.scheduler and self.workers > 1:
            raise UserError("Give --workers or --scheduler: a cluster has workers of its own.")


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
