"""Turn whatever a user calls a model into a `Predictor`.

An adapter is a module with two functions. `recognises(model)` must import no heavy library, and
`adapt(model, holdout, asked)` returns an `Adapted`.
"""

import dataclasses
import importlib
from typing import Any

from thesis_repro.data.annotated import annotated
from thesis_repro.data.groups import set_apart
from thesis_repro.predictors.protocol import Adapted, Asked

# The first adapter that recognises a model takes it.
ADAPTERS = [
    "thesis_repro.predictors.adapters.predictions",
    "thesis_repro.predictors.adapters.keras_models",
]


def predictor_of(model: object, holdout: Any, asked: Asked, groups: Any) -> Adapted:
    """Return a user's model as a predictor, with the test set and the classes as it reads them."""
    adapters = map(importlib.import_module, ADAPTERS)
    adapter = next(each for each in adapters if each.recognises(model))
    if not isinstance(holdout, tuple | list) or len(holdout) not in (2, 3):
        whole: Adapted = adapter.adapt(model, holdout, asked)
        return whole

    # The adapter sees only the columns that are inputs.
    given = annotated(holdout[0])
    x, labels_and_groups = given.inputs, list(holdout[1:])
    if isinstance(groups, str) and len(labels_and_groups) == 1:
        x, group_column = set_apart(x, groups, "The held-out data")
        labels_and_groups.append(group_column)
    adapted: Adapted = adapter.adapt(model, (x, *labels_and_groups), asked)
    x, *labels_and_groups = adapted.holdout
    return adapted._replace(holdout=(dataclasses.replace(given, inputs=x), *labels_and_groups))
