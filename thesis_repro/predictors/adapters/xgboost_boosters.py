"""The adapter for XGBoost's own Booster, which is also what its files hold."""

from typing import Any

import numpy as np
import pandas as pd

from thesis_repro.other_libraries import is_instance
from thesis_repro.predictors.boosted_trees import best_scores, typed_for_trees
from thesis_repro.predictors.model_outputs import ModelOutputs
from thesis_repro.predictors.protocol import Adapted, Asked, EarlyStop
from thesis_repro.predictors.reading_outputs import read_outputs
from thesis_repro.predictors.running import outputs_of
from thesis_repro.predictors.taken_columns import taken_by_model


def recognises(model: object) -> bool:
    """Tell whether this is an `xgboost.Booster`."""
    return is_instance(model, "xgboost", "Booster")


def adapt(model: Any, holdout: Any, asked: Asked) -> Adapted:
    """Return the booster's predictions on the test set as a predictor."""
    x, y, *groups = holdout
    taken = taken_by_model(x, asked, model.feature_names, model.num_features())
    inputs = taken.inputs
    if isinstance(inputs, pd.DataFrame):
        kinds = model.feature_types or []
        # Before XGBoost 3.1 a model did not keep its categories, so only the user can number them.
        knows_them = hasattr(model, "get_categories") and _has_categories(model)
        places = [place for place, kind in enumerate(kinds) if kind == "c" and knows_them]
        inputs = typed_for_trees(inputs, places)

    def predictions(rounds: int) -> Any:
        def predict(rows: Any) -> list[Any]:
            return [_predict(model, rows, rounds)]

        return read_outputs(outputs_of(predict, inputs, len(y), asked.divide_by)[0], y, asked)

    rounds = model.num_boosted_rounds()
    best_rounds = int(model.attr("best_iteration") or rounds - 1) + 1
    at_best = predictions(best_rounds)
    # After early stopping, XGBoost's estimators leave out the later rounds, and a Booster does not.
    is_estimator = model.attr("scikit_learn") is not None
    reading = at_best if is_estimator or best_rounds == rounds else predictions(rounds)
    stopped_at = best_scores(model)
    early_stop = EarlyStop(stopped_at, at_best.outputs) if stopped_at else None
    name = f"an XGBoost model of {best_rounds if is_estimator else rounds:,} rounds"
    return ModelOutputs(name, reading, (taken, y, *groups), asked, early_stop).adapted()


def _predict(booster: Any, x: Any, rounds: int) -> np.ndarray:
    import xgboost

    is_table = isinstance(x, pd.DataFrame)
    matrix = xgboost.DMatrix(np.asarray(x) if isinstance(x, list) else x, enable_categorical=True)
    # A linear booster has no rounds to leave out, and refuses a range.
    chosen = (0, 0) if rounds == booster.num_boosted_rounds() else (0, rounds)
    if matrix.num_col() != booster.num_features() and not is_table:
        raise ValueError(f"it takes {booster.num_features()} columns, not {matrix.num_col()}")
    return np.asarray(booster.predict(matrix, iteration_range=chosen, validate_features=is_table))


def _has_categories(booster: Any) -> bool:
    """Tell whether the model recorded the categories of the table that it was trained on."""
    return "c" in (booster.feature_types or []) and not booster.get_categories().empty()
