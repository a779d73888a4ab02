"""Deep features of chosen patches, from DINOv2-S (Oquab et al., 2023).

A few patches on their own get very different features than in the whole picture. So a look at the whole
picture leaves its keys and values behind, pooled, and later looks at a few patches attend to those too.
"""

import hashlib
import math
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import gelu, interpolate, layer_norm, linear, normalize

from pipelines.device import fast_dtype
from pipelines.video.grid import FEATURES, PATCH, PATCH_COLUMNS, PATCH_ROWS, PATCHES
from pipelines.video.picture import Pixels
from pipelines.video.weights import DINO

BLOCKS, HEADS = 12, 6
POOL = 2  # patches along the side of one token of context
POOLS = np.add.outer(
    np.arange(PATCH_ROWS) // POOL * (PATCH_COLUMNS // POOL), np.arange(PATCH_COLUMNS) // POOL
).ravel()
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
ROUND_TO = 8  # tokens; few distinct shapes, since a CPU compiles kernels for each
LAYERS = "norm1", "attn.qkv", "attn.proj", "norm2", "mlp.fc1", "mlp.fc2"
NAMES = [
    "cls_token",
    "pos_embed",
    *(f"{layer}.{part}" for layer in ("patch_embed.proj", "norm") for part in ("weight", "bias")),
    *(f"blocks.{n}.{layer}.{part}" for n in range(BLOCKS) for layer in LAYERS for part in ("weight", "bias")),
    *(f"blocks.{n}.{scale}" for n in range(BLOCKS) for scale in ("ls1.gamma", "ls2.gamma")),
]


class Patches(NamedTuple):
    """What to look at."""

    image: Pixels  # `Picture.detail`
    chosen: NDArray[np.intp]
    context: Tensor | None  # None for a look at the whole picture


class Linear:
    """On a CPU, oneDNN keeps the weights in its own order and does the next step in the same pass."""

    def __init__(self, weight: Tensor, bias: Tensor, device: torch.device) -> None:
        self._weight, self._bias = weight.to(device, fast_dtype(device)), bias.to(device, fast_dtype(device))
        if device.type == "cpu" and torch.backends.mkldnn.is_available():  # type: ignore[no-untyped-call]
            self._weight = torch.ops.mkldnn._reorder_linear_weight(self._weight, 128)

    def __call__(self, x: Tensor, *, activate: bool = False) -> Tensor:
        if self._weight.is_mkldnn:
            then = "gelu" if activate else "none"
            return cast(
                Tensor, torch.ops.mkldnn._linear_pointwise(x, self._weight, self._bias, then, [], "none")
            )
        x = linear(x, self._weight, self._bias)
        return gelu(x) if activate else x


class Block(NamedTuple):
    qkv: Linear
    projection: Linear
    expansion: Linear
    contraction: Linear


class Transformer:
    """Holds nothing but weights, so threads may share it."""

    def __init__(self, folder: Path | None, device: torch.device) -> None:
        tensors = DINO.read(folder, NAMES)
        self.hash = hashlib.sha256(tensors["patch_embed.proj.weight"].numpy().tobytes()).hexdigest()
        self._to = device, fast_dtype(device)
        self._blocks = [_block(tensors, number, device) for number in range(BLOCKS)]
        self._norm = tensors["norm.weight"].to(*self._to), tensors["norm.bias"].to(*self._to)
        # The embedding takes BGR bytes, less mid-grey: the colours' order and scale are folded into it.
        kernel = tensors["patch_embed.proj.weight"] / torch.tensor(DEVIATION)[:, None, None]
        bias = tensors["patch_embed.proj.bias"] + kernel.sum((2, 3)) @ (128 / 255 - torch.tensor(MEAN))
        self._embedding = Linear(kernel.flip(1).permute(0, 2, 3, 1).flatten(1) / 255, bias, device)
        first, places = tensors["pos_embed"][0, :1], tensors["pos_embed"][0, 1:]
        square = places.T.reshape(1, FEATURES, math.isqrt(len(places)), -1)
        grid = interpolate(square, (PATCH_ROWS, PATCH_COLUMNS), mode="bicubic", antialias=True)
        # The class token comes last, and is embedded as a grey patch.
        self._places = torch.cat([grid[0].flatten(1).T, tensors["cls_token"][0] + first - bias]).to(*self._to)

    @torch.no_grad()
    def __call__(self, looks: Sequence[Patches]) -> list[tuple[Tensor, Tensor]]:
        """For each look, its patches' unit-length features and the context for the next one."""
        sizes = [(len(look.chosen) // ROUND_TO + 1) * ROUND_TO for look in looks]
        x = self._embed(looks, sizes)
        biases = [self._key_bias(look, size) for look, size in zip(looks, sizes, strict=True)]
        kept: list[list[Tensor]] = [[] for _ in looks]
        for number, block in enumerate(self._blocks):
            parts = block.qkv(layer_norm(x, [FEATURES], eps=1e-6)).view(len(x), 3, HEADS, -1)
            attended = []
            for look, part, bias, pooled in zip(
                looks, parts.split_with_sizes(sizes), biases, kept, strict=True
            ):
                heads = part.permute(1, 2, 0, 3)
                keys_values = heads[1:]
                if look.context is None:
                    pooled.append(_pooled(keys_values))
                else:
                    keys_values = torch.cat([keys_values, look.context[number]], 2)
                # Written out, since torch's own attention takes over twice as long on a CPU.
                logits = torch.baddbmm(bias, heads[0].contiguous(), keys_values[0].contiguous().mT)
                attended.append(logits.softmax(2).bmm(keys_values[1].contiguous()).transpose(0, 1))
            x += block.projection(torch.cat(attended).flatten(1))
            x += block.contraction(block.expansion(layer_norm(x, [FEATURES], eps=1e-6), activate=True))
        features = normalize(layer_norm(x, [FEATURES], *self._norm, 1e-6).float()).split_with_sizes(sizes)
        return [
            (own[: len(look.chosen)], torch.stack(pooled) if look.context is None else look.context)
            for look, own, pooled in zip(looks, features, kept, strict=True)
        ]

    def _embed(self, looks: Sequence[Patches], sizes: list[int]) -> Tensor:
        """Each look's patches, and then as many class tokens as fill its size."""
        pixels, places = np.full((sum(sizes), PATCH, 3 * PATCH), 128, np.uint8), np.full(sum(sizes), PATCHES)
        for look, start in zip(looks, accumulate(sizes, initial=0), strict=False):
            rows, columns = np.divmod(look.chosen, PATCH_COLUMNS)
            own = slice(start, start + len(look.chosen))
            pixels[own] = look.image.reshape(PATCH_ROWS, PATCH, PATCH_COLUMNS, -1)[rows, :, columns]
            places[own] = look.chosen
        centred = torch.from_numpy(pixels).to(*self._to).flatten(1).sub_(128)
        return self._embedding(centred).add_(self._places[torch.from_numpy(places)])

    def _key_bias(self, look: Patches, size: int) -> Tensor:
        """One class token counts. A token of context weighs as much as its patches that are not seen anew."""
        weights = np.arange(size) <= len(look.chosen)
        if look.context is not None:
            stale = POOL**2 - np.bincount(POOLS[look.chosen], minlength=PATCHES // POOL**2)
            weights = np.concatenate([weights, stale])
        return torch.from_numpy(np.log(weights + 1e-30))[None].to(*self._to)


def _block(tensors: dict[str, Tensor], number: int, device: torch.device) -> Block:
    """With the gains of its norms, its layer scales and the scale of attention folded into the weights."""

    def layer(name: str, gain: Tensor, norm: str = "") -> Linear:
        weight, bias = own[f"{name}.weight"], own[f"{name}.bias"]
        if norm:
            weight, bias = weight * own[f"{norm}.weight"], bias + weight @ own[f"{norm}.bias"]
        return Linear(weight * gain[:, None], bias * gain, device)

    own = {name.removeprefix(f"blocks.{number}."): tensor for name, tensor in tensors.items()}
    queries = torch.tensor([(FEATURES // HEADS) ** -0.5, 1, 1]).repeat_interleave(FEATURES)
    return Block(
        layer("attn.qkv", queries, "norm1"),
        layer("attn.proj", own["ls1.gamma"]),
        layer("mlp.fc1", torch.ones(1), "norm2"),
        layer("mlp.fc2", own["ls2.gamma"]),
    )


def _pooled(keys_values: Tensor) -> Tensor:
    """(2, HEADS, every patch and more, width) to (2, HEADS, pools, width)."""
    grid = torch.unflatten(keys_values[:, :, :PATCHES], 2, (PATCH_ROWS, PATCH_COLUMNS))
    corners = [grid[:, :, y::POOL, x::POOL] for y, x in np.ndindex(POOL, POOL)]
    return torch.stack(corners).mean(0).flatten(2, 3)
