"""This module has the records' settings. The designs are no flags: trying one has a price."""

import dataclasses

from thesis_repro.setting_fields import Rule, Section, one_of, setting

DATASETS = ("mnist10", "fashion10", "cifar10")
METHODS = (
    "data_free",
    "private",
    "prefix",
    "pretrained",
    "pretrained_prefix",
    "picked",
    "pretrained_picked",
    "learnt_picked",
)


@dataclasses.dataclass(frozen=True)
class Records(Section):
    """These settings choose the cells of the table of records, and can shrink them."""

    prefix = "records_"
    datasets: tuple[str, ...] = setting(
        DATASETS,
        "The data sets to compute records for. They are the columns of the table.",
        one_of(*DATASETS),
    )
    methods: tuple[str, ...] = setting(
        METHODS,
        "The ways of learning to compute records for. They are the rows of the table.",
        one_of(*METHODS),
    )
    size: int = setting(60_000, "The most examples of each split that a record uses.")
    scale: float = setting(
        1.0,
        "The factor that shrinks each record's widths, epochs and draws.",
        Rule("above 0 and at most 1", lambda value: 0 < value <= 1),
    )
