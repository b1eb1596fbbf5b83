"""This module has what the models of XGBoost and LightGBM have in common."""

from collections.abc import Collection
from typing import Any

import pandas as pd

from thesis_repro.data.cells import GAPS
from thesis_repro.data.kinds.amounts import is_numeric
from thesis_repro.data.origin import origin_of
from thesis_repro.other_libraries import is_instance
from thesis_repro.predictors.taken_columns import numbers_in


def best_scores(model: Any) -> list[float]:
    """Return the validation scores of the best round, or none unless training could stop early."""
    if is_instance(model, "xgboost", "XGBModel"):
        model = model.get_booster()
    elif is_instance(model, "lightgbm", "LGBMModel"):
        model = model.booster_
    if is_instance(model, "xgboost", "Booster"):
        score = model.attr("best_score")
        return [] if score is None else [float(score)]
    if is_instance(model, "lightgbm", "Booster") and model.best_iteration > 0:
        return [float(score) for each in model.best_score.values() for score in each.values()]
    return []


def typed_for_trees(x: pd.DataFrame, places_of_categories: Collection[int]) -> pd.DataFrame:
    """Return a table with categories in these places, and numbers in the others.

    A file's columns have no such types. A column that the user made a category stays as it is.
    """
    typed = x.copy(deep=False)
    for place, (name, cells) in enumerate(x.items()):
        if isinstance(cells.dtype, pd.CategoricalDtype):
            continue
        if place in places_of_categories:
            typed[name] = _as_category(cells)
        elif not is_numeric(cells):
            typed[name] = numbers_in(cells)
    return typed


def _as_category(cells: pd.Series) -> pd.Series:
    """Return a column as the category that pandas would make of it, with whole numbers whole."""
    if not is_numeric(cells):
        is_text_file = origin_of(cells, "").is_text_file
        return (cells.mask(cells.isin(GAPS)) if is_text_file else cells).astype("category")
    categories = cells.astype("category")
    values = categories.cat.categories
    if values.dtype.kind == "f" and not (values % 1).any():
        return categories.cat.rename_categories(values.astype("int64"))
    return categories
