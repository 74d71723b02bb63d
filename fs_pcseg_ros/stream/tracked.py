"""A stream's result for one frame."""

from dataclasses import dataclass

from ..segmentation import Object, Segmentation


@dataclass(frozen=True, eq=False, kw_only=True)
class Tracked(Segmentation):
    """A segmentation whose instances are ids that last from frame to frame."""

    objects: dict[int, Object]  # They are by id, largest first.
    is_key_frame: bool = True  # It is False if the labels were carried over from an earlier frame.
    is_fresh: bool = True  # It is False if an earlier result has had the same key frame's labels.
    source: str | None = None  # This is the stream's name for its sensor.
