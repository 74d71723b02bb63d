"""Casts a grid of rays into a world. Every sensor is built on this, so all of them show true occlusion."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from .things import CATEGORIES
from .world import World

TILE = 8  # rays are culled in bundles of TILE x TILE
_PAIRS = 1024  # bundle-solid pairs tested at once: small enough to stay in cache
_MISS = 1e9


@dataclass(frozen=True)
class Hits:
    """One entry a ray, in the shape of the grid."""

    distance: np.ndarray  # NaN where the ray hit nothing
    instance: np.ndarray  # 1 + the position in `World.things`; 0 for no hit
    category: np.ndarray
    rgb: np.ndarray | None


class RayCaster:
    def __init__(self, world: World) -> None:
        solids = [solid for thing in world.things for solid in thing.solids]
        counts = [len(thing.solids) for thing in world.things]
        self._instance = np.repeat(np.arange(len(counts)) + 1, counts).astype(np.int32)
        self._category = np.repeat([CATEGORIES.index(t.category) for t in world.things], counts).astype(np.uint8)

        def stack(values: list) -> Tensor:
            return torch.tensor(np.array(values), dtype=torch.float32)

        self._centre, axes = stack([s.centre for s in solids]), stack([s.axes for s in solids])
        self._to_cube, self._half = torch.linalg.inv(axes), axes.norm(dim=1)
        self._quadric, self._paint = stack([s.quadric for s in solids]), stack([s.paint for s in solids])
        self._hollow = torch.tensor([s.body == "hollow" for s in solids])
        self._porous = torch.tensor([s.body == "porous" for s in solids])
        self._meshes = {number: solid.mesh for number, solid in enumerate(solids) if solid.mesh}
        self._noise = torch.Generator().manual_seed(int(world.rng.integers(2**32)))

    def cast(self, origin: np.ndarray, directions: np.ndarray, colour: bool) -> Hits:
        """`directions` is (H, W, 3), of unit length, with H and W multiples of TILE."""
        h, w, _ = directions.shape
        eye = torch.tensor(origin, dtype=torch.float32)
        grid = torch.tensor(directions, dtype=torch.float32)
        rays = grid.view(h // TILE, TILE, w // TILE, TILE, 3).permute(0, 2, 4, 1, 3).reshape(-1, 3, TILE**2)
        starts = (self._to_cube @ (eye - self._centre)[..., None])[..., 0]

        # A positive float's bits sort as it does, so one minimum finds the nearest hit and its solid.
        nearest = torch.full((len(rays), TILE**2), _MISS).view(torch.int32).long() << 32
        for solid, tile, distance in self._distances(eye, starts, rays):
            packed = distance.view(torch.int32).long() << 32 | solid[:, None]
            nearest.scatter_reduce_(0, tile[:, None].expand_as(packed), packed, "amin")
        nearest = nearest.view(h // TILE, w // TILE, TILE, TILE).transpose(1, 2).reshape(h, w)

        distance, solid = (nearest >> 32).int().view(torch.float32), nearest & 0xFFFFFFFF
        hit = (distance < _MISS).numpy()
        rgb = self._shade(solid, eye + grid * distance.clamp_max(1e3)[..., None]) * hit[..., None] if colour else None
        index = solid.numpy()
        return Hits(
            np.where(hit, distance.numpy(), np.nan), self._instance[index] * hit, self._category[index] * hit, rgb
        )

    def _distances(self, eye: Tensor, starts: Tensor, rays: Tensor) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """Batches of solids, of the bundles that may meet them, and of those rays' distances."""
        solids, tiles = self._candidates(eye, starts, rays)
        is_mesh = torch.isin(solids, torch.tensor(list(self._meshes), dtype=torch.long))
        for solid, tile in zip(solids[~is_mesh].split(_PAIRS), tiles[~is_mesh].split(_PAIRS), strict=True):
            yield solid, tile, self._intersect(solid, starts[solid, :, None], self._to_cube[solid] @ rays[tile])
        for number in solids[is_mesh].unique().tolist():
            pairs = solids == number
            in_cube = (self._to_cube[number] @ rays[tiles[pairs]]).mT.flatten(0, 1)
            distance = torch.from_numpy(self._meshes[number].distances(starts[number].numpy(), in_cube.numpy()))
            yield solids[pairs], tiles[pairs], distance.view(-1, TILE**2).clamp_max(_MISS)

    def _candidates(self, eye: Tensor, starts: Tensor, rays: Tensor) -> tuple[Tensor, Tensor]:
        """Pairs of solid and bundle: the bundle's middle ray meets the solid's box, grown by the bundle's spread."""
        middle = torch.nn.functional.normalize(rays.mean(2), dim=1)
        spread = (rays - middle[..., None]).square_().sum(1).max().sqrt()
        farthest = (self._centre - eye).norm(dim=1) + self._half.norm(dim=1)
        grown = 1 + 1.1 * spread * farthest[:, None] / self._half
        enter, leave = _slabs((starts / grown)[..., None], (self._to_cube / grown[..., None]) @ middle.T)
        solids, tiles = (enter.amax(1).clamp_min(0) < leave.amin(1)).nonzero().T
        return solids, tiles

    def _intersect(self, solid: Tensor, start: Tensor, ray: Tensor) -> Tensor:
        """Distances (pairs, rays) for rays given in each solid's cube."""
        faces_in, faces_out = _slabs(start, ray)
        a, b, c = self._quadric[solid].T[..., None]
        (x, y, z), (dx, dy, dz) = start.unbind(1), ray.unbind(1)
        # Solved about the ray's closest approach: a thin rod seen from afar cancels badly in float32 otherwise.
        square = (dx * dx + dy * dy + a * dz * dz).clamp_min(1e-12)
        closest = -(x * dx + y * dy + (a * z + b / 2) * dz) / square
        x, y, z = x + closest * dx, y + closest * dy, z + closest * dz
        half_chord = ((c - x * x - y * y - (a * z + b) * z) / square).clamp_min(0).sqrt()
        enter = torch.maximum(faces_in.amax(1), closest - half_chord)
        leave = torch.minimum(faces_out.amin(1), closest + half_chord)

        distance = torch.where(self._hollow[solid, None] & (enter == faces_in[:, 2]) & (dz < 0), leave - 1e-3, enter)
        if (porous := self._porous[solid]).any():
            free_path = (0.3 * self._half[solid[porous]].amin(1, keepdim=True)).clamp(0.02, 0.5)
            distance[porous] -= free_path * torch.rand(distance[porous].shape, generator=self._noise).log()
        return torch.where((enter > 0) & (enter < leave) & (distance < leave), distance, _MISS)

    def _shade(self, solid: Tensor, points: Tensor) -> np.ndarray:
        to_cube, paint = self._to_cube[solid], self._paint[solid]
        local = (to_cube * (points - self._centre[solid])[..., None, :]).sum(-1)
        a, b, _ = self._quadric[solid].unbind(-1)
        on_face = local.abs() > 0.995
        curved = torch.stack([local[..., 0], local[..., 1], a * local[..., 2] + b / 2], -1)
        gradient = torch.where(on_face.any(-1, keepdim=True), local * on_face, curved)
        normal = torch.nn.functional.normalize((to_cube * gradient[..., None]).sum(-2), dim=-1)
        light = 0.8 + 0.22 * normal @ torch.tensor([0.45, 0.25, 0.86])
        u, v, w = (local * self._half[solid] * 3 / paint[..., 6:]).unbind(-1)
        pattern = (2 * (u + 1.7 * v.sin()).sin() * (w + 0.6 * v + 1).cos()).clamp(-1, 1)
        colour = (paint[..., :3] + pattern[..., None] * paint[..., 3:6]) * light[..., None]
        colour += 2 * torch.randn(colour.shape, generator=self._noise)
        return colour.clamp(0, 255).byte().numpy()


def _slabs(start: Tensor, ray: Tensor) -> tuple[Tensor, Tensor]:
    """Where rays enter and leave each pair of the cube's faces."""
    inverse = (ray + 1e-20).reciprocal()
    middle, reach = -start * inverse, inverse.abs()
    return middle - reach, middle + reach
