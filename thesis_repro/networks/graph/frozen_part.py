"""The steps of a model that its changing layers cannot affect, which need to run only once."""

import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import tensorflow as tf

from thesis_repro.data.examples import Examples
from thesis_repro.data.spool import Spool, take
from thesis_repro.errors import UserError
from thesis_repro.networks import compat
from thesis_repro.networks.compat import Layer
from thesis_repro.networks.graph import model_graph, pretrained
from thesis_repro.progress import track

# What the front hands to the back: tensors with a row for each example.
Features = list[tf.Tensor]
Kept = list[tf.Tensor | np.ndarray]  # features, or arrays on disk

MAX_FEATURE_VALUES = 500_000_000  # that may be kept at all
VALUES_IN_MEMORY = 10_000_000  # beyond these, features are kept on disk


class FrozenPart:
    """A model cut into a front that the given `layers` cannot affect, and a back that they can.

    `probed` has every tensor of a trial run. It shows that whatever crosses the cut has one row for
    each example and no mask. `size` is the number of values that cross it for each example.
    `by_position` is as for `CachedBackbone`.
    """

    def __init__(
        self,
        steps: model_graph.Graph,
        layers: Sequence[Layer],
        probed: model_graph.Values,
        *,
        by_position: bool = False,
    ) -> None:
        self._graph = steps
        self._front, self._handed, self.back = _split(steps, layers, probed)
        examples = len(probed[steps.inputs[0]])
        self.size = sum(probed[slot].shape.num_elements() for slot in self._handed) // examples
        self._hands_text = any(probed[slot].dtype == tf.string for slot in self._handed)

        # The front may start with a large network, whose outputs are worth caching on disk.
        ends = [*layers, *pretrained.layers_after_backbone(steps)]
        frozen, handed, rest = _split(steps, ends, probed)
        outputs = {slot: probed[slot] for slot in handed if slot not in steps.inputs}
        self.backbone: pretrained.CachedBackbone | None = None
        if pretrained.is_worth_keeping(frozen, list(outputs.values())):
            self.backbone = pretrained.CachedBackbone(steps.inputs, frozen, outputs, by_position)
        in_back = {id(step) for step in self.back}
        self._between = [step for step in rest if id(step) not in in_back]

    def front(self, inputs: Features) -> Features:
        """Run the front on a batch of the model's inputs, and return its features."""
        values = model_graph.run(self._front, dict(zip(self._graph.inputs, inputs, strict=True)))
        return [values[slot] for slot in self._handed]

    def finish(self, features: Features, caller: model_graph.Caller) -> tf.Tensor:
        """Return the back's output for these features, with `caller` calling each layer."""
        given = dict(zip(self._handed, features, strict=True))
        return model_graph.run(self.back, given, caller)[self._graph.outputs[0]]

    def gather(
        self, examples: Examples, chunk: int, front: Callable[[Features], Features]
    ) -> Features:
        """Return the features of all these examples. `front` is this part's, perhaps compiled."""
        self.require_room(len(examples))
        chunks = [*self._in_chunks(examples, chunk, front)]
        return [tf.concat(parts, axis=0) for parts in zip(*chunks, strict=True)]

    def keep(self, examples: Examples, chunk: int, front: Callable[[Features], Features]) -> Kept:
        """Return the features of all these examples, in files on disk if they are many."""
        if len(examples) * self.size <= VALUES_IN_MEMORY or self._hands_text:
            return self.gather(examples, chunk, front)
        self.require_room(len(examples), "TMPDIR")
        spools = [Spool() for _ in self._handed]
        for parts in self._in_chunks(examples, chunk, front):
            for spool, part in zip(spools, parts, strict=True):
                spool.append(np.asarray(part))
        return [spool.array() for spool in spools]

    def _in_chunks(
        self, examples: Examples, chunk: int, front: Callable[[Features], Features]
    ) -> Iterator[Features]:
        chunks = examples.chunks(chunk)
        is_slow = self.backbone is not None and len(chunks) > 1
        for rows in track(chunks, "running the backbone") if is_slow else chunks:
            inputs = [*map(tf.constant, examples.inputs(rows))]
            if not self.backbone:
                yield front(inputs)
                continue
            given = dict(zip(self._graph.inputs, inputs, strict=True))
            values = model_graph.run(
                self._between, given | self.backbone.values(examples.subset(rows))
            )
            yield [values[slot] for slot in self._handed]

    def require_room(self, count: int, place: str = "memory") -> None:
        """Refuse to store the features of this many examples if they are beyond the limit."""
        if (values := count * self.size) > MAX_FEATURE_VALUES:
            raise UserError(
                f"Training would keep {values:,} input values in {place}, and the limit is "
                f"{MAX_FEATURE_VALUES:,}. Give a random subset of the data, which gives a valid "
                "certificate too."
            )


def rows_of(kept: Kept, rows: np.ndarray) -> Features:
    """Return these rows of kept features, as tensors."""
    return [
        tf.constant(take(each, rows)) if isinstance(each, np.ndarray) else tf.gather(each, rows)
        for each in kept
    ]


def _split(
    steps: model_graph.Graph, layers: Sequence[Layer], probed: model_graph.Values
) -> tuple[list[model_graph.Step], list[model_graph.Slot], list[model_graph.Step]]:
    """Return the steps that these layers cannot affect, what those hand on, and the others.

    A step whose output cannot cross the cut moves to the back too, until all that crosses can.
    """
    chosen = {*map(id, layers)}
    late = {id(step) for step in steps.steps if id(step.layer) in chosen}
    size = len(probed[steps.inputs[0]])
    while True:
        made: set[model_graph.Slot] = set()
        for step in steps.steps:
            if id(step) in late or made.intersection(step.inputs):
                late.add(id(step))
                made.update(step.outputs)
        back = [step for step in steps.steps if id(step) in late]
        needed = itertools.chain(*(step.inputs for step in back), steps.outputs)
        handed = [slot for slot in dict.fromkeys(needed) if slot not in made]
        unfit = {slot for slot in handed if not _is_plain_batch(probed[slot], size)}
        makers = {id(step) for step in steps.steps if unfit.intersection(step.outputs)}
        if not makers:
            return [step for step in steps.steps if id(step) not in late], handed, back
        late |= makers


def _is_plain_batch(value: object, size: int) -> bool:
    """Return whether the value is a tensor with `size` rows and no mask."""
    if not isinstance(value, tf.Tensor) or not value.shape.rank:
        return False
    return value.shape[0] == size and compat.mask_of(value) is None
