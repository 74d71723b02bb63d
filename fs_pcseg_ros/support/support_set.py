"""The support set as it stands at one moment, encoded and on the device."""

import logging
import threading
from collections import Counter

from ..models.interface import Model, Predictor, Queries
from ..models.support import Support
from .cache import Summaries, Summary
from .example import DamagedExampleError, SupportInfo

_WHOLE_EXAMPLES = 8  # a class with more examples than this keeps a part of each, so that its memory is capped

_log = logging.getLogger(__name__)

Known = dict[tuple[int, float], Summary]  # by an example's id and a voxel size


class Taught:
    """A change makes a new `Taught`, so a frame sees the whole old set or the whole new one."""

    def __init__(
        self, examples: list[SupportInfo], model: Model, summaries: Summaries, fixed_size: float | None, known: Known
    ) -> None:
        self._model, self._summaries, self._fixed_size = model, summaries, fixed_size
        self._counts = Counter(example.class_id for example in examples)
        ids = {example.id for example in examples}
        self.known = {key: value for key, value in known.copy().items() if key[0] in ids}
        self.damaged: dict[int, str] = {}  # the reason, by id
        self._as_taught = {e: summary for e in examples if (summary := self._summary(e, e.voxel_size))}
        self.examples = list(self._as_taught)
        self.fine = [e for e, s in self._as_taught.items() if e.voxel_size < s.suited and not e.cut_out]
        self.classes = dict(sorted({example.class_id: example.class_name for example in self.examples}.items()))
        self._matchers: dict[tuple[Queries, float], Predictor] = {}
        self._lock = threading.Lock()

    def matcher(self, queries: Queries, refinement: float) -> Predictor:
        """For queries whose voxels are `refinement` times finer than suits them. Its columns follow `classes`."""
        key = (queries, refinement)
        with self._lock:
            if key not in self._matchers:
                classes: dict[int, list[Support]] = {class_id: [] for class_id in self.classes}
                for example, as_taught in self._as_taught.items():
                    summary = (
                        self._summary(example, queries.voxel_size, refinement) or as_taught
                    )  # if damaged only since
                    classes[example.class_id].append(summary.support)
                self._matchers[key] = self._model.condition([*classes.values()], queries)
            return self._matchers[key]

    def _summary(self, example: SupportInfo, query_size: float, refinement: float = 1) -> Summary | None:
        # A mug taught from close by is encoded again, once, for the scale of a room. The reverse would show nothing
        # but the gaps between points, so an example is refined only as much as the query has been.
        size = self._fixed_size or max(round(example.voxel_size / refinement, 6), query_size)
        factor = 1 << ((self._counts[example.class_id] - 1) // _WHOLE_EXAMPLES).bit_length()
        try:
            summary = self._summaries.get(example, size, factor, self.known.get((example.id, size)))
        except DamagedExampleError as error:
            _log.error("example %d of %r stays in the store but is not used: %s", example.id, example.class_name, error)
            self.damaged = {**self.damaged, example.id: str(error)}
            return None
        self.known[example.id, size] = summary
        return summary
