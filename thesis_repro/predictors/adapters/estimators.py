"""The adapter for estimators and pipelines in the style of scikit-learn.

XGBoost and LightGBM have such estimators too. `predict` decides the class, and `predict_proba` or
else `decision_function` says how sure that is.
"""

import numbers
from typing import Any

import numpy as np
import pandas as pd

from thesis_repro.data.columns import listed
from thesis_repro.data.labels import CLASSES
from thesis_repro.predictors.boosted_trees import best_scores
from thesis_repro.predictors.model_outputs import (
    ModelOutputs,
    adapt_scoring_function,
    read_decisions,
)
from thesis_repro.predictors.protocol import Adapted, Asked, EarlyStop
from thesis_repro.predictors.reading_outputs import read_outputs
from thesis_repro.predictors.running import ModelFailure, outputs_of
from thesis_repro.predictors.taken_columns import columns_named, taken_by_model

_LIBRARIES = {"sklearn": "scikit-learn", "xgboost": "XGBoost", "lightgbm": "LightGBM"}


def recognises(model: object) -> bool:
    """Tell whether this is an object with `predict` or `predict_proba`."""
    has_method = hasattr(model, "predict") or hasattr(model, "predict_proba")
    return has_method and not isinstance(model, type)


def adapt(model: Any, holdout: Any, asked: Asked) -> Adapted:
    """Return the estimator's predictions on the test set as a predictor."""
    x, y, *groups = holdout
    names, width = getattr(model, "feature_names_in_", None), getattr(model, "n_features_in_", None)
    taken = taken_by_model(
        x, asked, names, int(width) if isinstance(width, numbers.Integral) else None
    )
    holdout = taken, y, *groups
    classes = _classes_of(model) if asked.loss.task == CLASSES else None
    if classes is None and not hasattr(model, "get_params"):
        # Nothing says what such an object's outputs are, so they are read as a function's.
        wants_scores = asked.needs - {"decisions"} and hasattr(model, "predict_proba")
        method = model.predict if hasattr(model, "predict") and not wants_scores else None
        predict = method or model.predict_proba
        return adapt_scoring_function(_name(model), predict, holdout, asked, is_network=False)

    def predict_both(rows: Any) -> list[Any]:
        scores = None if classes is None else _scores(model, rows)
        if scores is None:
            return [model.predict(rows)]
        if hasattr(model, "predict"):
            return [model.predict(rows), scores]
        return [np.asarray(classes)[np.argmax(scores, axis=1)], scores]

    try:
        decided, *scores = outputs_of(predict_both, taken.inputs, len(y), asked.divide_by)
    except ModelFailure as failure:
        if lacking := _lacking_columns(x, names):
            raise ModelFailure(f"{failure} The data lacks {listed(lacking)}.") from failure
        raise
    # A classifier that learnt from one-hot rows predicts such rows.
    if classes is None or np.size(decided) > len(y):
        reading = read_outputs(decided, y, asked)
    else:
        reading = read_decisions(decided, scores[0] if scores else None, classes, asked)
    stopped_at = best_scores(_last_step(model))
    early_stop = EarlyStop(stopped_at, reading.outputs) if stopped_at else None
    return ModelOutputs(_name(model), reading, holdout, asked, early_stop).adapted()


def _lacking_columns(x: Any, names: Any) -> list[str]:
    """Return the columns that the model was fitted on, and that the table does not have."""
    if names is None or not isinstance(x, pd.DataFrame):
        return []
    pairs = zip(names, columns_named(x, names), strict=True)
    return [str(name) for name, found in pairs if found is None]


def _classes_of(model: Any) -> list[Any] | None:
    """Return a fitted classifier's classes, unless it has a list for each of several outputs."""
    classes = getattr(model, "classes_", None)
    if classes is None or any(np.ndim(each) for each in classes):
        return None
    return list(np.asarray(classes).tolist())


def _scores(model: Any, x: Any) -> Any:
    """Return a classifier's probabilities or other scores, or None without one for each class."""
    if hasattr(model, "predict_proba"):
        return model.predict_proba(x)
    is_by_pairs = getattr(_last_step(model), "decision_function_shape", None) == "ovo"
    if hasattr(model, "decision_function") and not (is_by_pairs and len(model.classes_) > 2):
        return model.decision_function(x)
    return None


def _last_step(model: Any) -> Any:
    """Return the estimator that predicts, inside any pipelines and searches."""
    if hasattr(model, "best_estimator_"):
        return _last_step(model.best_estimator_)
    if hasattr(model, "named_steps"):
        return _last_step(model.steps[-1][1])
    return model


def _name(model: Any) -> str:
    last = _last_step(model)
    name = type(last).__name__
    if library := _LIBRARIES.get(type(last).__module__.partition(".")[0]):
        name += f" ({library})"
    return name if last is model else f"{name}, in a {type(model).__name__}"
