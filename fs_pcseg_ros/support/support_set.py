"""The support set: the stored examples, their features, and the matchers that are solved from those."""

import logging
import threading
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import torch

from ..errors import InputError
from ..geometry.scene import ROOM_VOXEL_SIZE, VOXEL_SIZES
from ..models.support import Support
from ..pipeline.encoded import Encoded
from ..pipeline.matchers import Matchers, TaughtClass
from ..pipeline.pipeline import Pipeline
from .cache import ExampleFeatures, FeatureCache
from .example import MESH, Example, SupportInfo
from .features import ExampleEncoder
from .store import Store

_WHOLE_EXAMPLES = 8  # a class with more examples than this keeps a part of each, so that its memory is capped

_Examples = dict[SupportInfo, ExampleFeatures]  # at their own voxel sizes

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Snapshot:
    """The support set at one moment. It never changes, so readers need no lock."""

    examples: tuple[SupportInfo, ...]  # in use, oldest first
    damaged: Mapping[int, str]  # what is wrong with each example that is set aside, by its id
    matchers: Matchers


class SupportSet:
    """Every change is committed to the store, then encoded and solved in full, and only then shown in `snapshot`.

    So labelling a frame never has to read the store, encode an example or solve a matcher.
    """

    def __init__(self, store: Store, cache: FeatureCache, pipeline: Pipeline, fixed_voxel_size: float | None) -> None:
        self.snapshot = Snapshot((), {}, Matchers({}, {}))
        self._store = store
        self._cache = cache
        self._pipeline = pipeline
        self._fixed_voxel_size = fixed_voxel_size
        self._changing = threading.Lock()  # guards all that follows
        self._features: dict[tuple[int, float], ExampleFeatures] = {}  # by an example's id and a voxel size
        self._encoder: tuple[int, ExampleEncoder] | None = None  # of the example that was encoded last, with its id
        self._store_version: int | None = None
        self._load()

    def add(self, info: SupportInfo, example: Example, encoded: Encoded) -> SupportInfo:
        """Store an example, whose cloud is `encoded`. Returns `info` with its ids filled in."""
        encoder = ExampleEncoder(self._pipeline, info, encoded, example.mask)
        encoder.at(self._own_size(info))  # if that fails, nothing is stored
        with self._changing:
            if info.negative and info.class_name not in self.snapshot.matchers.names.values():
                raise InputError(f"there is no class {info.class_name!r} to correct; teach it first")
            info = self._store.add(info, example)
            self._encoder = info.id, encoder
            self._load()
        return info

    def read(self, info: SupportInfo) -> Example:
        """An example's points and selection, as they are stored."""
        return self._store.read(info)

    def remove(self, which: str | int) -> list[SupportInfo]:
        with self._changing:
            return self._remove(self._store.find(which))

    def clear(self) -> list[SupportInfo]:
        with self._changing:
            return self._remove(self._store.supports())

    def restore(self) -> list[SupportInfo]:
        with self._changing:
            restored = self._store.restore()
            self._load()
            return [example for example in self.snapshot.examples if example.id in restored]

    def refresh(self) -> bool:
        with self._changing:
            if self._store.version() == self._store_version:
                return False
            before = self.snapshot.examples
            self._load()
            return self.snapshot.examples != before

    def close(self) -> None:
        self._store.close()

    def _remove(self, examples: list[SupportInfo]) -> list[SupportInfo]:
        self._store.remove([example.id for example in examples])
        self._load()
        return examples

    @torch.inference_mode()
    def _load(self) -> None:
        """Bring the snapshot up to date with the store. Only what has changed is encoded and solved again."""
        self._store_version = None  # should this fail, `refresh` tries again
        version = self._store.version()  # before the examples, so that a change made meanwhile is noticed later
        stored = self._store.supports()
        by_class = defaultdict(list)
        for example in stored:
            by_class[example.class_id].append(example)

        damaged: dict[int, str] = {}
        classes: dict[int, TaughtClass] = {}
        supports: dict[float, list[list[Support]]] = defaultdict(list)
        try:
            for class_id, examples in sorted(by_class.items()):
                thinning = 1 << ((len(examples) - 1) // _WHOLE_EXAMPLES).bit_length()
                loaded = self._take_up(examples, thinning, damaged)
                if loaded:
                    classes[class_id] = self._taught_class(loaded, thinning)
                    for size in classes[class_id].voxel_sizes:
                        supports[size].append([self._features_at(e, size, thinning).support for e in loaded])
        finally:
            self._encoder = None

        previous = self.snapshot.matchers.by_voxel_size
        matchers = {size: self._pipeline.model.condition(each, previous.get(size)) for size, each in supports.items()}
        usable = tuple(example for example in stored if example.id not in damaged)
        ids = {example.id for example in usable}
        self._features = {key: features for key, features in self._features.items() if key[0] in ids}
        self.snapshot = Snapshot(usable, damaged, Matchers(classes, matchers))
        self._store_version = version

    def _take_up(self, examples: list[SupportInfo], thinning: int, damaged: dict[int, str]) -> _Examples:
        """Load a class's examples at their own voxel sizes. Those that cannot be used go into `damaged`."""
        loaded = {}
        for example in examples:
            try:
                loaded[example] = self._features_at(example, self._own_size(example), thinning)
            except InputError as error:
                name = example.class_name
                _log.error("example %d of %r stays in the store but is not used: %s", example.id, name, error)
                damaged[example.id] = str(error)
                continue
            if not example.negative:  # while its cloud is at hand
                for size in self._voxel_sizes({example: loaded[example]}):
                    self._features_at(example, size, thinning)
        return loaded

    def _taught_class(self, examples: _Examples, thinning: int) -> TaughtClass:
        positives = {example: features for example, features in examples.items() if not example.negative}
        corrections = [features for example, features in examples.items() if example.negative]
        specific = any(example.specific for example in positives)
        sizes = self._voxel_sizes(positives or examples)
        meshes = [example for example in positives if example.medium == MESH]
        mesh_views = {
            size: tuple(view for mesh in meshes for view in self._features_at(mesh, size, thinning).exemplars.objects)
            for size in (sizes if meshes else ())
        }
        return TaughtClass(
            name=next(iter(examples)).class_name,
            voxel_sizes=sizes,
            coarsest=max(features.coarsest for features in (positives or examples).values()),
            specific=specific,
            mesh_views=mesh_views,
            needs_colour=bool(positives) and all(example.is_photo for example in positives),
            surface=not specific and any(features.exemplars.surface for features in positives.values()),
            objects=tuple(traits for features in positives.values() for traits in features.exemplars.objects),
            corrections=tuple(traits for features in corrections for traits in features.exemplars.objects),
        )

    def _voxel_sizes(self, examples: _Examples) -> tuple[float, ...]:
        """A class is prepared at every size from its finest example's up to the coarsest that a scene may call for."""
        if self._fixed_voxel_size:
            return (self._fixed_voxel_size,)
        taught_at = {example.voxel_size for example in examples}
        largest = max(ROOM_VOXEL_SIZE, *(features.coarsest for features in examples.values()))
        return tuple(sorted(taught_at | {size for size in VOXEL_SIZES if min(taught_at) < size <= largest}))

    def _own_size(self, example: SupportInfo) -> float:
        return self._fixed_voxel_size or example.voxel_size

    def _features_at(self, example: SupportInfo, voxel_size: float, thinning: int) -> ExampleFeatures:
        """From memory, from the cache or from the example's points, whichever has them first."""
        # At a finer size than its own, an example would show nothing but the gaps between its points.
        size = max(voxel_size, self._own_size(example))
        features = kept = self._features.get((example.id, size))
        if features is None or features.thinning > thinning:
            if size == self._own_size(example) and not self._is_at_hand(example):
                self._store.read(example)  # even if it is cached, so that damage is found while it can be mended
            features = kept = self._cache.read(example, size)
        if features is None or features.thinning > thinning:
            features = self._encoder_of(example).at(size)
        if features.thinning < thinning:
            features = features.thinned(thinning)
        if features is not kept:
            self._cache.write(example, size, features)
        self._features[example.id, size] = features
        return features

    def _is_at_hand(self, example: SupportInfo) -> bool:
        return self._encoder is not None and self._encoder[0] == example.id

    def _encoder_of(self, info: SupportInfo) -> ExampleEncoder:
        if not self._is_at_hand(info):
            example = self._store.read(info)
            encoded = self._pipeline.prepare(example.cloud, info.voxel_size, example.last_up)
            self._encoder = info.id, ExampleEncoder(self._pipeline, info, encoded, example.mask)
        assert self._encoder
        return self._encoder[1]
