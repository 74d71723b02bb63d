"""The support set as it stands at one moment, encoded and on the device."""

import logging
import threading
from collections import Counter
from collections.abc import Callable

from ..models.interface import Model, Predictor, Support
from .example import DamagedExampleError, SupportInfo

_WHOLE_EXAMPLES = 8  # a class with more examples than this keeps a part of each, so that its memory is capped

_log = logging.getLogger(__name__)

# By an example's id and a voxel size: the factor by which its support has been thinned, and that support.
Cache = dict[tuple[int, float], tuple[int, Support]]


class Taught:
    """A change makes a new `Taught`, so a frame sees the whole old set or the whole new one."""

    def __init__(
        self,
        examples: list[SupportInfo],
        model: Model,
        encode: Callable[[SupportInfo, float], Support],
        fixed_size: float | None,
        cache: Cache,
    ) -> None:
        """`encode` reads an example from the store, and is called for those that `cache` doesn't have."""
        self._model, self._encode, self._fixed_size = model, encode, fixed_size
        self._counts = Counter(example.class_id for example in examples)
        ids = {example.id for example in examples}
        self.cache = {key: value for key, value in cache.copy().items() if key[0] in ids}
        self.examples = [example for example in examples if self._is_usable(example)]
        self.classes = dict(sorted({example.class_id: example.class_name for example in self.examples}.items()))
        self._matchers: dict[tuple[float, float, bool], Predictor] = {}
        self._lock = threading.Lock()

    def matcher(self, voxel_size: float, refinement: float, coloured: bool) -> Predictor:
        """For queries whose voxels are `refinement` times finer than suits them. Its columns follow `classes`."""
        key = (voxel_size, refinement, coloured)
        with self._lock:
            if key not in self._matchers:
                classes: dict[int, list[Support]] = {class_id: [] for class_id in self.classes}
                for example in self.examples:
                    classes[example.class_id].append(self._support(example, voxel_size, refinement))
                self._matchers[key] = self._model.condition([*classes.values()], voxel_size, coloured)
            return self._matchers[key]

    def _is_usable(self, example: SupportInfo) -> bool:
        try:
            self._support(example, example.voxel_size)
        except DamagedExampleError as error:
            _log.error("example %d of %r stays in the store but is not used: %s", example.id, example.class_name, error)
            return False
        return True

    def _support(self, example: SupportInfo, query_size: float, refinement: float = 1) -> Support:
        # A mug taught from close by is encoded again, once, for the scale of a room. The reverse would show nothing
        # but the gaps between points, so an example is refined only as much as the query has been.
        size = self._fixed_size or max(round(example.voxel_size / refinement, 6), query_size)
        wanted = 1 << ((self._counts[example.class_id] - 1) // _WHOLE_EXAMPLES).bit_length()
        factor, support = self.cache.get((example.id, size), (0, None))
        if support is None or factor > wanted:
            factor, support = 1, self._encode(example, size)
        if factor < wanted:
            support = support.thinned(wanted // factor)
        self.cache[example.id, size] = wanted, support
        return support
