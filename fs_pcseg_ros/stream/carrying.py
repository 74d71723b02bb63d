"""Carries a key frame's labels to a later frame of the same camera, and notices what they no longer explain."""

from typing import NamedTuple

import numpy as np

from ..cloud import Cloud
from ..segmentation import Object, Segmentation
from .odometry import turn_of
from .projection import channels_of, move_rays, rays_of, valid_rays
from .range_image import RangeImage, depth_tolerance

UNEXPLAINED, NO_RETURN = -2, -1  # These stand in for the source of a point that has none.

_CHUNK = 32_768  # Points are matched so many at a time, which keeps the arrays in the processor's cache.
_COLOUR_TOLERANCE = 60.0  # The three channels of one surface may differ by so much in sum.
_UNSEEN_LENIENCY = 4.0  # Where the key frame saw nothing, a surface nearby continues within so many tolerances.
_NEARBY = np.array([[0, 0], [0, 1], [0, -1], [1, 0], [-1, 0]])  # A point that misses its cell looks around it.
_NEARBY_ANGLE = 0.007  # It looks so many radians away.
_MAX_SLIP = 0.025  # A moving camera's colours, taken at another moment than its depths, slip by so many radians.
_SURVEY_POINTS = 20_000
_BLOCK_ANGLE = 0.014  # Changes are counted in windows of two by two blocks, each so many radians wide.
_MIN_CHANGED_POINTS = 6  # A window with fewer changed points than this has not changed.
_MIN_CHANGED_SHARE = 0.45  # A window has changed if this share of its points has.
_MOTION_PER_WINDOW = 0.01  # For each so many radians that the view has moved, one changed window is put down to that.
_SMALL_OBJECT = 0.02  # An object is small if it fills less than this share of the image.
_BOX_MARGIN = 0.15  # A moving object may be this share of its size away from where it is expected.
_BOX_FOOT = 0.1  # This share of a box's height may hold what the object stands on.


class Survey(NamedTuple):
    """How a frame differs from a key frame. The shares are of the frame's valid points."""

    unseen: float  # This share lies where the key frame saw nothing.
    unexplained: float  # This share would get no label from the key frame.
    differs: bool  # A patch is unexplained where the key frame did see.
    has_changed: bool  # Slipped colours do not account for that, so something has come, gone or moved.


class Carrier:
    """A key frame's labels, in its range image.

    A later point takes the label of the cell that it falls into if their depths agree. Otherwise it takes that of a
    nearby cell with its depth and its colour, which closes holes and continues surfaces into what is newly in view.
    A point with neither is background, so that an object that has moved leaves no label behind.
    """

    def __init__(self, image: RangeImage, cloud: Cloud, result: Segmentation) -> None:
        self._image = image
        self._classes = result.classes
        # A small object can leave without its going being noticed, so its cells never agree by their depth alone.
        instances = result.instances.take(image.points)
        ids, cell_counts = np.unique(instances[image.seen & (instances > 0)], return_counts=True)
        is_small = np.isin(instances, ids[cell_counts < _SMALL_OBJECT * image.seen.size])
        self._seen_depth = np.where(image.seen & ~is_small, image.depth, np.nan)
        self._point_colours = None if cloud.rgb is None else _colours(cloud, slice(None))
        self._colours = None if self._point_colours is None else self._point_colours.take(image.points)
        self._rays = rays_of(cloud, slice(None))
        self._usual_depth = float(np.median(image.depth[image.seen]))

        def by_source(values: np.ndarray, unexplained: float) -> np.ndarray:
            return np.append(values, np.array([unexplained, 0], values.dtype))

        self._labels = by_source(result.labels, unexplained=0)
        self._confidence = by_source(result.confidence, unexplained=1 / (1 + len(result.classes)))
        self._instances = by_source(result.instances, unexplained=0)

    def survey(self, cloud: Cloud, motion: np.ndarray) -> Survey:
        """Compare a sample of a frame with the key frame. `motion` leads from the frame's rays to the key frame's."""
        points, rays = valid_rays(cloud, _SURVEY_POINTS)
        if not len(points) or (cloud.rgb is None) != (self._colours is None):
            return Survey(unseen=1.0, unexplained=1.0, differs=True, has_changed=True)
        cells, depth = self._image.projection.project(rays, motion)
        unexplained = np.zeros(len(points), bool)
        doubtful = self._doubtful(cloud, points, cells, depth, check_colour=True)
        unexplained[doubtful] = self._look_nearby(cloud, points[doubtful], cells[doubtful], depth[doubtful]) < 0
        seen = self._image.seen.take(cells)
        # The farther the camera has moved, the more it uncovers by itself, and the more its colours slip and blur.
        shift = self._view_shift(motion)
        windows_by_motion = int(shift / _MOTION_PER_WINDOW)
        comparable = seen if windows_by_motion else slice(None)
        differs = has_changed = self._changed_windows(cells[comparable], unexplained[comparable]) > windows_by_motion
        if differs and windows_by_motion:
            recoloured = unexplained & (np.abs(depth - self._image.depth.take(cells)) < depth_tolerance(depth))
            changed = unexplained.copy()
            slip = min(shift, _MAX_SLIP)
            changed[recoloured] = ~self._has_colour_within(slip, cloud, points[recoloured], cells[recoloured])
            has_changed = self._changed_windows(cells[seen], changed[seen]) > windows_by_motion
        return Survey(
            unseen=1 - float(seen.mean()),
            unexplained=float(unexplained.mean()),
            differs=differs,
            has_changed=has_changed,
        )

    def match(self, cloud: Cloud, motion: np.ndarray, check_colour: bool) -> np.ndarray:
        """Return each point's source: the key frame's point whose label it takes.

        `check_colour` compares the colour of every point, which is worth its time only if something has changed.
        """
        image = self._image
        stands_still = cloud.size == self._rays.shape[1] and self._view_shift(motion) < image.projection.pitch / 2
        sources = np.empty(cloud.size, np.intp)
        for start in range(0, cloud.size, _CHUNK):
            chunk = slice(start, start + _CHUNK)
            rays = rays_of(cloud, chunk)
            cells, depth = image.projection.project(rays, motion)
            doubtful = self._doubtful(cloud, chunk, cells, depth, check_colour)
            nearby = self._look_nearby(cloud, start + doubtful, cells[doubtful], depth[doubtful])
            found = image.points.take(cells, out=sources[chunk], mode="clip")
            found[doubtful] = np.where(nearby < 0, UNEXPLAINED, image.points.take(nearby))
            found[np.isnan(depth)] = NO_RETURN
            if stands_still:  # A point is then its own source, which keeps outlines finer than the cells.
                change = rays - self._rays[:, chunk]
                is_same = np.abs(change).max(0) < depth_tolerance(depth)
                if self._point_colours is not None:
                    is_same &= _difference(self._point_colours[chunk], _colours(cloud, chunk)) < _COLOUR_TOLERANCE
                np.copyto(found, np.arange(start, start + len(found)), where=is_same)
        return sources.reshape(cloud.shape)

    def follow(self, cloud: Cloud, motion: np.ndarray, sources: np.ndarray, moving: list[Object]) -> None:
        """Give moving objects the points that have appeared in their boxes, by changing what `match` has found.

        The boxes are where the objects are expected now, relative to the frame's rays.
        """
        flat = sources.reshape(-1)
        is_free = np.isin(self._instances, [thing.id for thing in moving])
        is_free[UNEXPLAINED] = True
        points = np.flatnonzero(is_free.take(flat))
        rays = rays_of(cloud, points)
        has_appeared = self._image.sees_past(move_rays(motion, rays), margin=0.0)
        for thing in moving:
            own = np.flatnonzero(self._instances == thing.id)
            in_box = move_rays(np.linalg.inv(thing.pose), rays)
            outside = (np.abs(in_box) - thing.size[:, None] / 2).max(0)
            above_foot = in_box[2] > (_BOX_FOOT - 0.5) * thing.size[2]
            # What is not in former free space may be background that the object has uncovered, so it gets no margin.
            claimed = np.where(has_appeared, outside < _BOX_MARGIN * thing.size.max(), (outside < 0) & above_foot)
            flat[points[claimed]] = own[len(own) // 2]

    def labels_of(self, sources: np.ndarray) -> Segmentation:
        """Return the labels of the sources that `match` has found."""
        return Segmentation(
            labels=self._labels.take(sources),
            confidence=self._confidence.take(sources),
            classes=self._classes,
            instances=self._instances.take(sources),
        )

    def _view_shift(self, motion: np.ndarray) -> float:
        """Return by about how many radians a motion shifts what is in view."""
        return turn_of(motion) + float(np.linalg.norm(motion[:3, 3])) / self._usual_depth

    def _doubtful(
        self, cloud: Cloud, points: np.ndarray | slice, cells: np.ndarray, depth: np.ndarray, check_colour: bool
    ) -> np.ndarray:
        """Return the positions of the valid points that do not agree with their own cells."""
        agrees = np.abs(depth - self._seen_depth.take(cells)) < depth_tolerance(depth)
        if check_colour and self._colours is not None:
            agrees &= _difference(self._colours.take(cells), _colours(cloud, points)) < _COLOUR_TOLERANCE
        return np.flatnonzero(~(agrees | np.isnan(depth)))

    def _look_nearby(self, cloud: Cloud, points: np.ndarray, cells: np.ndarray, depth: np.ndarray) -> np.ndarray:
        """Return, for each point, the nearby cell that is most like it, or UNEXPLAINED if none is like it."""
        image = self._image
        offsets = _NEARBY * image.projection.cells_in(_NEARBY_ANGLE, least=1)
        candidates = image.shifted(cells, offsets[:, :1], offsets[:, 1:])
        tolerance = depth_tolerance(depth) * np.where(image.seen.take(cells), 1, _UNSEEN_LENIENCY).astype(np.float32)
        with np.errstate(over="ignore", invalid="ignore"):
            cost = np.square((image.depth.take(candidates) - depth) / tolerance)
        if self._colours is not None:
            difference = _difference(self._colours.take(candidates), _colours(cloud, points))
            cost += np.square(difference.astype(np.float32) * (1 / _COLOUR_TOLERANCE))
        best, least = np.full(len(points), UNEXPLAINED), np.full(len(points), 2, np.float32)
        for candidate, its_cost in zip(candidates, cost, strict=True):
            best = np.where(its_cost < least, candidate, best)
            least = np.fmin(least, its_cost)
        return best

    def _has_colour_within(self, angle: float, cloud: Cloud, points: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """Return which points have the colour of a cell that lies up to so many radians to a side of their own."""
        if self._colours is None:
            return np.ones(len(points), bool)
        steps = np.arange(1, self._image.projection.cells_in(angle, least=1) + 1)
        offsets = (steps[:, None, None] * _NEARBY[1:]).reshape(-1, 2)
        candidates = self._image.shifted(cells, offsets[:, :1], offsets[:, 1:])
        difference = _difference(self._colours.take(candidates), _colours(cloud, points))
        return difference.min(0) < _COLOUR_TOLERANCE

    def _changed_windows(self, cells: np.ndarray, changed: np.ndarray) -> int:
        """Count the windows that changed points fill. Noise scatters such points, or strings them along edges."""
        height, width = self._image.projection.shape
        block = self._image.projection.cells_in(_BLOCK_ANGLE, least=2)
        shape = (height // block + 2, width // block + 2)
        rows, columns = np.divmod(cells.astype(np.int32), width)
        blocks = rows // block * shape[1] + columns // block

        def by_window(counted: np.ndarray) -> np.ndarray:
            counts = np.bincount(counted, minlength=shape[0] * shape[1]).reshape(shape)
            return counts[1:, 1:] + counts[1:, :-1] + counts[:-1, 1:] + counts[:-1, :-1]

        needed = np.maximum(_MIN_CHANGED_POINTS, _MIN_CHANGED_SHARE * by_window(blocks))
        return int((by_window(blocks[changed]) >= needed).sum())


def _colours(cloud: Cloud, points: np.ndarray | slice) -> np.ndarray:
    """Return the colours of the points with these flat indices, each packed into one word, which is quick to gather."""
    assert cloud.rgb is not None
    red, green, blue = channels_of(cloud.rgb, points).astype(np.uint32)
    return red | green << 8 | blue << 16


def _difference(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    """Return the sum of the three channels' differences between packed colours."""
    a, b = these.view(np.uint8), those.view(np.uint8)
    packed = (np.maximum(a, b) - np.minimum(a, b)).view(np.uint32)
    return ((packed & 255) + (packed >> 8 & 255) + (packed >> 16)).view(np.int32)
