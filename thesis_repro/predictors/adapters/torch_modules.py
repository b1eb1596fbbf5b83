"""The adapter for PyTorch modules."""

import contextlib
import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from thesis_repro.errors import UserError
from thesis_repro.other_libraries import is_instance, without_tensors
from thesis_repro.predictors.compared_inputs import is_several_inputs
from thesis_repro.predictors.model_outputs import adapt_scoring_function
from thesis_repro.predictors.protocol import Adapted, Asked
from thesis_repro.predictors.running import (
    BATCH,
    HALF_PRECISION,
    SINGLE_PRECISION,
    row_count,
    rows_of,
)
from thesis_repro.predictors.taken_columns import as_array


def recognises(model: object) -> bool:
    """Tell whether this is a `torch.nn.Module`."""
    return is_instance(model, "torch", "nn.Module")


def adapt(model: Any, holdout: Any, asked: Asked) -> Adapted:
    """Return the module's outputs on the test set as a predictor. The module is left as it was."""
    runner = _Runner(model)
    count = sum(parameter.numel() for parameter in model.parameters())
    with _for_inference(model):
        return adapt_scoring_function(
            f"{_kind_of(model)} (PyTorch), with {count:,} weights",
            runner.predict,
            holdout,
            asked,
            is_network=True,
            rounding=runner.rounding,
        )


class _Runner:
    """A runner gives a module its inputs in batches, on its own device and in its own type."""

    def __init__(self, module: Any) -> None:
        import torch

        self._module = module
        weights = itertools.chain(module.parameters(), module.buffers())
        first = next((each for each in weights if each.is_floating_point()), torch.zeros(0))
        self._device, self._dtype = first.device, first.dtype
        self._takes_indices = any("Embedding" in _kind_of(part) for part in module.modules())
        # A GPU may multiply single-precision numbers with only 10 bits.
        is_coarse = first.element_size() < 4 or first.device.type != "cpu"
        self.rounding = HALF_PRECISION if is_coarse else SINGLE_PRECISION

    def predict(self, x: Any) -> np.ndarray:
        """Return the outputs for all these rows."""
        count = row_count(x)
        batches = np.array_split(np.arange(count), -(-count // BATCH))
        return np.concatenate([self._outputs(rows_of(x, rows)) for rows in batches])

    def _outputs(self, x: Any) -> np.ndarray:
        if isinstance(x, Mapping):
            output = self._module(**{name: self._tensor(part) for name, part in x.items()})
        else:
            output = self._module(*map(self._tensor, x if is_several_inputs(x) else [x]))
        if isinstance(output, Mapping) and "logits" in output:
            output = output["logits"]
        elif isinstance(output, tuple | list):
            output = output[0]
        if not is_instance(output, "torch", "Tensor"):
            raise UserError(
                f"The module returns a {type(output).__name__}. Wrap it in a function that returns "
                "one tensor of scores."
            )
        return np.atleast_1d(without_tensors(output))

    def _tensor(self, part: Any) -> Any:
        """Return one input as a tensor. Whole numbers stay whole where they may be indices."""
        import torch

        is_own = isinstance(part, torch.Tensor)
        tensor = part if is_own else torch.tensor(as_array(part))
        stays_whole = self._takes_indices or (is_own and tensor.dtype != torch.uint8)
        if tensor.is_floating_point() or not stays_whole:
            return tensor.to(self._device, self._dtype)
        return tensor.to(self._device)


@contextlib.contextmanager
def _for_inference(module: Any) -> Iterator[None]:
    """Turn off dropout, the updates of statistics and gradients, and then put each part back."""
    import torch

    modes = [(part, getattr(part, "training", False)) for part in module.modules()]
    try:
        # An exported program refuses to change its mode, which was fixed when it was exported.
        with contextlib.suppress(NotImplementedError):
            module.eval()
        with torch.no_grad():
            yield
    finally:
        for part, was_training in modes:
            if was_training != getattr(part, "training", False):
                part.training = was_training


def _kind_of(module: Any) -> str:
    """Return the name of a module's class, which TorchScript keeps under another attribute."""
    return str(getattr(module, "original_name", type(module).__name__))
