"""A picture of an object map from above, over the walls and the furniture that the sensor has passed."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..cloud import Cloud
from ..geometry.rigid import moved
from ..segmentation import Object
from ..stream.projection import valid_rays
from .palette import class_colour
from .pictures import write_panels

_SAMPLE = 4000  # So many points of each cloud go into the floor plan.
_FIRST_CELL = 0.05  # The plan's cells are so many metres wide at first.
_MAX_CELLS = 300_000  # They double in width whenever there are more than so many.
_STRAYS = 0.002  # This share of the cells may lie outside the picture, on each side.
_SIDE = 1000  # The picture's longer side has so many pixels.
_MIN_SIDE = 300
_MARGIN = 40
_FONT_SIZE = 14
_FOOTPRINT = np.array([(-0.5, -0.5, 0), (0.5, -0.5, 0), (0.5, 0.5, 0), (-0.5, 0.5, 0)])
_PATH_COLOUR = (40, 40, 40)


class FloorPlan:
    """The cells that clouds have filled, and the sensor's path. Its memory grows with the area, up to a limit."""

    def __init__(self) -> None:
        self._cell = _FIRST_CELL
        self._batches = [np.zeros((0, 3))]  # Each has the centres of cells.
        self._path: list[np.ndarray] = []

    def add(self, cloud: Cloud) -> None:
        """Take a cloud that has a pose."""
        assert cloud.pose is not None
        points, _ = valid_rays(cloud, _SAMPLE)
        self._batches.append(moved(cloud.pose, cloud.xyz.reshape(-1, 3)[points]))
        if sum(map(len, self._batches)) > 2 * _MAX_CELLS:
            self._merge()
        position = moved(cloud.pose, np.zeros(3) if cloud.viewpoint is None else cloud.viewpoint)
        if not self._path or np.linalg.norm(position - self._path[-1]) > self._cell:
            self._path.append(position)

    def write(self, path: Path, objects: Sequence[Object], frame: str) -> None:
        """Draw the plan with the objects' footprints on it, x to the right and y up."""
        from PIL import Image, ImageDraw, ImageFont

        cells = self._merge()
        footprints = [moved(thing.pose, _FOOTPRINT * thing.size) for thing in objects]
        seen = np.quantile(cells, (_STRAYS, 1 - _STRAYS), axis=0) if len(cells) else cells
        shown = np.vstack([seen, *footprints, *self._path])[:, :2]
        low, extent = shown.min(0), np.ptp(shown, axis=0)
        scale = (_SIDE - 2 * _MARGIN) / max(extent.max(), self._cell)
        width, height = np.maximum(extent * scale + 2 * _MARGIN, _MIN_SIDE).astype(int).tolist()

        def pixels(points: np.ndarray) -> list[tuple[float, float]]:
            return [(x, height - y) for x, y in ((points[:, :2] - low) * scale + _MARGIN).tolist()]

        image = Image.new("RGB", (width, height), "white")
        pen = ImageDraw.Draw(image, "RGBA")
        radius = self._cell * scale / 2
        for x, y in pixels(cells):  # Each cell darkens its column a little, so walls come out darker than floors.
            pen.rectangle((x - radius, y - radius, x + radius, y + radius), (90, 90, 100, 14))
        pen.line(pixels(np.array(self._path)), _PATH_COLOUR, 1)
        for thing, footprint in zip(objects, footprints, strict=True):
            colour = class_colour(thing.class_id)
            pen.polygon(pixels(footprint), (*colour, 90), colour, 3)
        font = ImageFont.load_default(_FONT_SIZE)
        for thing in objects:
            name = f"{thing.class_name} {thing.id}"
            pen.text(pixels(thing.centre[None])[0], name, "black", font, "mm", stroke_width=2, stroke_fill="white")

        title = f"{frame or 'The map'} from above, {width / scale:.1f} m wide"
        classes = dict(sorted((thing.class_id, thing.class_name) for thing in objects))
        write_panels(path, [{title: np.asarray(image)}], classes)

    def _merge(self) -> np.ndarray:
        """Keep each filled cell once, and return their centres."""
        centres = np.concatenate(self._batches)
        while True:
            centres = (np.unique(np.floor(centres / self._cell), axis=0) + 0.5) * self._cell
            if len(centres) <= _MAX_CELLS:
                self._batches = [centres]
                return centres
            self._cell *= 2
