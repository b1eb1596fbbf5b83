"""The adapter for LightGBM's own Booster, which is also what its files hold."""

from typing import Any

import pandas as pd

from thesis_repro.other_libraries import is_instance
from thesis_repro.predictors.boosted_trees import best_scores, typed_for_trees
from thesis_repro.predictors.model_outputs import ModelOutputs
from thesis_repro.predictors.protocol import Adapted, Asked, EarlyStop
from thesis_repro.predictors.reading_outputs import read_outputs
from thesis_repro.predictors.running import outputs_of
from thesis_repro.predictors.taken_columns import taken_by_model


def recognises(model: object) -> bool:
    """Tell whether this is a `lightgbm.Booster`."""
    return is_instance(model, "lightgbm", "Booster")


def adapt(model: Any, holdout: Any, asked: Asked) -> Adapted:
    """Return the booster's predictions on the test set as a predictor."""
    x, y, *groups = holdout
    taken = taken_by_model(x, asked, model.feature_name(), model.num_feature())
    inputs = taken.inputs
    if isinstance(inputs, pd.DataFrame):
        inputs = typed_for_trees(inputs, _places_of_categories(model))
    (output,) = outputs_of(lambda rows: [model.predict(rows)], inputs, len(y), asked.divide_by)
    reading = read_outputs(output, y, asked)
    stopped_at = best_scores(model)
    early_stop = EarlyStop(stopped_at, reading.outputs) if stopped_at else None
    name = f"a LightGBM model of {model.current_iteration():,} rounds"
    return ModelOutputs(name, reading, (taken, y, *groups), asked, early_stop).adapted()


def _places_of_categories(booster: Any) -> list[int]:
    """Return the columns that were categories of pandas in training, where the model tells them."""
    listed = booster.params.get("categorical_feature") or booster.params.get("categorical_column")
    places = [int(place) for place in listed or () if str(place).isdecimal()]
    return places if len(places) == len(booster.pandas_categorical or ()) else []
