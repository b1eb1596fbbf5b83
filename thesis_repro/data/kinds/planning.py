"""This module settles the first table's layout, for the user's model or for a new network."""

import collections
import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from thesis_repro.data.columns import ColumnFinder, columns_of, listed
from thesis_repro.data.examples import InputSpec
from thesis_repro.data.given import InputsLike
from thesis_repro.data.kinds import column as kinds
from thesis_repro.data.kinds.column import Column
from thesis_repro.data.kinds.dates import day_comes_first
from thesis_repro.data.kinds.decide import (
    column_for_input,
    decide_column,
    require_free_text,
    require_known_kind,
)
from thesis_repro.data.kinds.layout import TableLayout, notation_of
from thesis_repro.data.model_inputs import takes_columns
from thesis_repro.data.origin import Notation, Origin, origin_of
from thesis_repro.errors import UserError, quoted
from thesis_repro.wording import argument

# Keras takes a while over each input, so beyond this many the columns share one.
_MOST_INPUTS = 100
_MOST_ONE_HOT = 20
_ROWS_SURVEYED = 20_000


@dataclasses.dataclass(frozen=True)
class TableOptions:
    """These options hold what the user said about the columns."""

    kinds: Mapping[str, str] = dataclasses.field(default_factory=dict)
    decimal: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.kinds, Mapping):
            example = '{"zip": "code"}'
            raise UserError(f"{argument('kinds')} must be a dictionary, such as {example}.")
        for name, kind in self.kinds.items():
            require_known_kind(name, kind)

    def stated_kinds(self, names: Sequence[str], source: str) -> dict[str, str]:
        """Return the kind of each column that the user named, under the table's own spelling."""
        finder = ColumnFinder(names)
        return {
            finder.require(str(name), source, argument("kinds")): kind
            for name, kind in self.kinds.items()
        }


def layout_for_model(
    x: pd.DataFrame,
    specs: Sequence[InputSpec],
    options: TableOptions,
    source: str,
    wanted: Sequence[str] | None = None,
) -> TableLayout:
    """Lay a table out for the user's model, whose inputs say what each column must be.

    A model with one input takes the `wanted` columns, or else all of them in order.
    """
    origin = origin_of(x, source)
    given = columns_of(x, source) or {}
    stated = options.stated_kinds(list(given), origin.name)
    names = [name for name in given if stated.get(name) != kinds.ID]
    if takes_columns(specs, names):
        finder = ColumnFinder(names)
        missing = [spec.name for spec in specs if finder.find(spec.name) is None]
        if missing:
            raise UserError(
                f"{origin.name} lacks the model's input {missing[0]!r}: it has {listed(names)}."
            )
        inputs = {spec.name: finder.find_all([spec.name]) for spec in specs}
    else:
        inputs = {specs[0].name: list(wanted or names)}
    columns = {}
    for spec, taken in zip(specs, inputs.values(), strict=True):
        for name in taken:
            columns[name] = column_for_input(
                name,
                spec,
                is_alone=len(taken) == 1,
                is_trimmed=origin.is_text_file,
                stated=stated.get(name),
            )
    for name in given:
        columns.setdefault(name, Column(name, kinds.IGNORED, kinds.BY_MODEL))
    notation = notation_of(x, given, options.decimal, None)
    return _checked(TableLayout(list(columns.values()), inputs, notation), origin)


def layout_from_prefix(
    x: InputsLike,
    prefix: np.ndarray,
    options: TableOptions,
    source: str,
    has_tokenizer: bool = False,
) -> TableLayout | None:
    """Lay a table out for a network that is yet to be built. Plain arrays give None.

    Args:
        x: The inputs of all the examples.
        prefix: The rows that may shape the network, in a random order.
        options: What the user said about the columns.
        source: What messages call the data.
        has_tokenizer: Whether a pretrained backbone takes the texts, and cuts them up itself.
    """
    origin = origin_of(x, source)
    given = columns_of(x, source)
    if given is None:
        return None
    stated = options.stated_kinds(list(given), origin.name)
    candidates = [name for name in given if stated.get(name) != kinds.ID]
    if has_tokenizer and len(candidates) == 1:
        stated.setdefault(candidates[0], kinds.TEXT)
    if any(len(cells) <= prefix.max() for cells in given.values()):
        raise UserError(f"{source} has fewer inputs than labels. Give one input for each label.")
    columns = []
    for column in columns_from_prefix(given, prefix, stated):
        if column.kind == kinds.DATE and column.day_first is None:
            # This is notation: only one order fits all the rows, or else the user is asked.
            order = day_comes_first(given[column.name], origin)
            column = dataclasses.replace(column, day_first=order)
        if has_tokenizer:
            column = dataclasses.replace(column, is_split=False)
        elif stated.get(column.name) == kinds.TEXT:
            require_free_text(column.name, given[column.name].iloc[prefix[:_ROWS_SURVEYED]])
        columns.append(column)
    notation = notation_of(x, given, options.decimal, None)
    return _checked(TableLayout(columns, _inputs_for(columns), notation), origin)


def columns_from_prefix(
    given: Mapping[str, pd.Series], prefix: np.ndarray, stated: Mapping[str, str]
) -> list[Column]:
    """Decide every column. Each decision is handed the prefix's cells and no others."""
    rows = prefix[:_ROWS_SURVEYED]
    columns = []
    for name, cells in given.items():
        if isinstance(cells, pd.Series):
            columns.append(decide_column(name, cells.iloc[rows], stated.get(name)))
        else:
            columns.append(Column(name, kinds.ARRAY, kinds.BY_TYPE))
    categories = [column for column in columns if column.kind in (kinds.CATEGORY, kinds.CODE)]
    if len(categories) <= _MOST_INPUTS:
        return columns
    one_hot = {each.name: _as_one_hot(each, given[each.name].iloc[rows]) for each in categories}
    return [one_hot.get(column.name, column) for column in columns]


def _as_one_hot(column: Column, prefix: pd.Series) -> Column:
    """Return a category that is handed over as a number for each of its commonest values."""
    counts = collections.Counter(column.read(prefix, Origin("The data"), Notation()).tolist())
    values = tuple(value for value, _ in counts.most_common(_MOST_ONE_HOT))
    return dataclasses.replace(column, one_hot=values)


def _inputs_for(columns: Sequence[Column]) -> dict[str, list[str]]:
    """Return the columns of each input: one each, unless so many that the numbers share one."""
    used = [column for column in columns if column.kind not in kinds.LEFT_OUT]
    if len(used) <= _MOST_INPUTS:
        return {column.name: [column.name] for column in used}
    inputs = {}
    numbers = []
    for column in used:
        if column.gives_text or column.kind == kinds.ARRAY:
            inputs[column.name] = [column.name]
        else:
            numbers.append(column.name)
    if numbers:
        name = "numbers"
        while name in inputs:
            name += "_"
        inputs[name] = numbers
    return inputs


def _checked(layout: TableLayout, origin: Origin) -> TableLayout:
    """Return the layout, or refuse it if it leaves no column for the model."""
    if layout.used:
        return layout
    message = f"{origin.name} has no column left for the model's inputs."
    guessed = [column for column in layout.columns if column.decided_by == kinds.BY_PREFIX]
    if guessed:
        message += (
            f" {quoted(guessed[0].name)} has the kind {guessed[0].kind}: give it another with "
            f"{argument('kinds')}."
        )
    raise UserError(message)
