"""DINOv2-S (Oquab et al., 2023; Apache-2.0), frozen, for inference: images in, one feature a patch out."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor
from torch.nn.functional import gelu, interpolate, layer_norm, linear, scaled_dot_product_attention

from ..errors import InputError
from ..kernels.int8 import Int8Linear

PATCH = 14
WIDTH = 384
_HEADS, _LAYERS, _TRAINED_GRID, _EPS = 6, 12, 37, 1e-6
_MEAN, _STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_GELU_FLOOR = -0.17  # GELU is never less than this.

_Affine = tuple[Tensor, Tensor]
_Layer = Callable[[Tensor], Tensor]


class Dinov2:
    """Everything that is constant is folded into the linear layers when the weights are loaded.

    With `int8`, the blocks' linear layers multiply integers, and only attention is computed in `dtype`.
    """

    def __init__(self, weights: Path, device: torch.device, dtype: torch.dtype, int8: bool = False) -> None:
        self.device, self.dtype = device, dtype
        self._int8 = int8
        self._residual_dtype = torch.float32 if int8 else dtype
        try:
            self._fold({name: tensor.float() for name, tensor in load_file(weights).items()})
        except torch.OutOfMemoryError:
            raise
        except (SafetensorError, KeyError, RuntimeError) as error:
            raise InputError(f"{weights} does not hold the weights of DINOv2-S ({error})") from error
        self._positions: dict[tuple[int, int], Tensor] = {}

    def __call__(self, images: Tensor) -> Tensor:
        """(B, 3, H, W) with values from 0 to 1, to (B, H / 14, W / 14, 384)."""
        batch, rows, columns = len(images), images.shape[2] // PATCH, images.shape[3] // PATCH
        patches = (images - 0.5).to(self.dtype).view(batch, 3, rows, PATCH, columns, PATCH).permute(0, 2, 4, 1, 3, 5)
        x = linear(patches.reshape(batch, rows * columns, -1), *self._embed).to(self._residual_dtype)
        x = torch.nn.functional.pad(x, (0, 0, 1, 0)) + self._position(rows, columns)
        for qkv, mix, grow, shrink in self._layers:
            heads = qkv(x).to(self.dtype).view(batch, -1, 3, _HEADS, WIDTH // _HEADS)
            x += mix(_attend(*heads.permute(2, 0, 3, 1, 4)).transpose(1, 2).flatten(2).to(x.dtype))
            x += shrink(gelu(grow(x)))
        return layer_norm(x[:, 1:].to(self.dtype), (WIDTH,), *self._norm, _EPS).view(batch, rows, columns, WIDTH)

    def _position(self, rows: int, columns: int) -> Tensor:
        if (rows, columns) not in self._positions:
            grid = interpolate(self._trained_positions, (rows, columns), mode="bicubic")[0].flatten(1).T
            self._positions[rows, columns] = torch.cat([self._class_token, grid]).to(self.device, self._residual_dtype)
        return self._positions[rows, columns]

    def _fold(self, tensors: dict[str, Tensor]) -> None:
        def read(*names: str) -> _Affine:
            return torch.cat([tensors[f"{n}.weight"] for n in names]), torch.cat([tensors[f"{n}.bias"] for n in names])

        def keep(weight: Tensor, bias: Tensor) -> _Affine:
            return weight.to(self.device, self.dtype), bias.to(self.device, self.dtype)

        def after(first: _Affine, layer: _Affine) -> _Affine:
            return layer[0] * first[0], layer[0] @ first[1] + layer[1]

        def scaled(layer: _Affine, factors: Tensor) -> _Affine:
            return layer[0] * factors[:, None], layer[1] * factors

        def layer(affine: _Affine, floor: float | None = None, normed: bool = False) -> _Layer:
            if self._int8:
                return Int8Linear(*affine, floor=floor, norm_eps=_EPS if normed else 0)
            weight, bias = keep(*affine)
            return partial(_normed_linear if normed else linear, weight=weight, bias=bias)

        def block(at: str) -> tuple[_Layer, ...]:
            qkv = read(*(f"{at}.attention.attention.{name}" for name in ("query", "key", "value")))
            query_scale = torch.tensor([(WIDTH / _HEADS) ** -0.5, 1, 1]).repeat_interleave(WIDTH)
            return (
                layer(scaled(after(read(f"{at}.norm1"), qkv), query_scale), normed=True),
                layer(scaled(read(f"{at}.attention.output.dense"), tensors[f"{at}.layer_scale1.lambda1"])),
                layer(after(read(f"{at}.norm2"), read(f"{at}.mlp.fc1")), normed=True),
                layer(scaled(read(f"{at}.mlp.fc2"), tensors[f"{at}.layer_scale2.lambda1"]), floor=_GELU_FLOOR),
            )

        mean, std = (torch.tensor(values).repeat_interleave(PATCH**2) for values in (_MEAN, _STD))
        weight, bias = read("embeddings.patch_embeddings.projection")
        self._embed = keep(*after((1 / std, (0.5 - mean) / std), (weight.flatten(1), bias)))
        positions = tensors["embeddings.position_embeddings"][0]
        self._class_token = tensors["embeddings.cls_token"][0] + positions[:1]
        self._trained_positions = positions[1:].T.reshape(1, WIDTH, _TRAINED_GRID, _TRAINED_GRID)
        self._norm = keep(*read("layernorm"))
        self._layers = [block(f"encoder.layer.{i}") for i in range(_LAYERS)]


def _attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """The queries have been scaled already."""
    if query.dtype == torch.bfloat16:  # For so few tokens, a CPU's two products take half the fused kernel's time.
        return (query @ key.mT).softmax(-1) @ value
    return scaled_dot_product_attention(query, key, value, scale=1)


def _normed_linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return linear(layer_norm(x, (WIDTH,), eps=_EPS), weight, bias)
