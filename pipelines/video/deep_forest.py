"""A camera's deep neural decision forest: which kinds of patch it has seen, and where.

A hidden layer routes a patch's deep features to leaves. Each leaf keeps the mean of what reached it, and the
places where that was. A patch's distance is its bounded max route: in each tree, the least of
`-log mu * TEMPERATURE + cosine distance to the leaf + distance to the leaf's places`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import cv2
import numpy as np
import torch
from torch import Generator, Tensor

from pipelines.forest import Forest
from pipelines.storage import Arrays
from pipelines.video.background import packed, unpacked
from pipelines.video.grid import FEATURES, PATCH_COLUMNS, PATCH_ROWS, PATCHES
from pipelines.video.growing import descend, labels_by_tree

TREES, LEAVES, HIDDEN = 4, 128, 64
STEPS, RATE, PENALTY = 100, 0.02, 0.1
TEMPERATURE = 0.002
LEAST_ROWS = 1.5  # a leaf that fewer reach is closed
MOST_ALLOWANCE = 0.07  # a leaf of varied things accepts more than a leaf of floor, but not everything
PER_PATCH, FARTHEST = 0.02, 15  # the cost of each patch between a thing and its leaf's nearest place
CLOSED = 9.0


class PatchRows(NamedTuple):
    features: Tensor
    places: Tensor  # (rows, PATCHES): where each was seen
    movers: Tensor  # whether it was part of a thing, and not of the background


class Distances(NamedTuple):
    here: Tensor  # from what has been seen near this place
    anywhere: Tensor
    movers: Tensor  # from the things that have moved


@dataclass(frozen=True, eq=False)
class DeepForest:
    router: Forest
    means: Tensor  # (TREES * LEAVES, FEATURES), in half precision
    tolls: Tensor  # added to the distance from each leaf
    movers: Tensor  # whether each leaf is one of things
    remoteness: Tensor  # (PATCHES, leaves): patches to the leaf's nearest place

    @classmethod
    def fit(cls, router: Forest, rows: PatchRows) -> Self:
        """Its leaves know these rows alone, whichever the router was trained on."""
        features = rows.features
        routes = router.quick_routes(features).clamp_min_(-30).exp().flatten(1)
        reached = routes.sum(0).clamp_min(1e-9)
        means = routes.T @ features / reached[:, None]
        is_open = reached >= reached.view(TREES, -1).amax(1).clamp_max(LEAST_ROWS).repeat_interleave(LEAVES)
        widths = 1 - means.norm(dim=1)
        return cls(
            router,
            torch.from_numpy(unpacked(packed(means.numpy()))).half(),
            torch.where(is_open, (widths[is_open].mean() - widths).clamp_min(-MOST_ALLOWANCE), CLOSED),
            routes.T @ rows.movers.float() > reached / 2,
            _remoteness(routes.T @ rows.places.float() > 0.3),
        )

    @cached_property
    def knows_things(self) -> bool:
        return bool((self.movers & (self.tolls < CLOSED)).any())

    def distances(self, features: Tensor, patches: Tensor) -> Distances:
        routes = self.router.quick_routes(features)
        anywhere = 1 - features @ self.means.T.float() + self.tolls - TEMPERATURE * routes.flatten(1)
        here = anywhere + PER_PATCH * self.remoteness[patches]
        stacked = torch.stack([here, anywhere, anywhere.where(self.movers, 1)])
        return Distances(*stacked.view(3, -1, TREES, LEAVES).amin(3).mean(2))

    def rows(self) -> PatchRows:
        """The leaves as rows, from which a successor learns what its own sample no longer holds."""
        is_open = self.tolls < CLOSED
        return PatchRows(self.means[is_open].float(), self.remoteness.T[is_open] == 0, self.movers[is_open])

    def arrays(self) -> Arrays:
        layers = {name: tensor.half() for name, tensor in self.router.state_dict().items()}
        del layers["leaf_logits"]  # the classes were only a means of training
        own = {"tolls": self.tolls, "movers": self.movers, "remoteness": self.remoteness}
        arrays = {name: tensor.numpy() for name, tensor in (layers | own).items()}
        return arrays | {"means": np.rint(self.means.float().numpy() * 255).astype(np.int8)}

    @classmethod
    def from_arrays(cls, arrays: Arrays, device: torch.device | None = None) -> Self:
        router = _router(1, Generator())
        layers = {name: torch.tensor(arrays[name]) for name in router.state_dict() if name != "leaf_logits"}
        router.load_state_dict(layers, strict=False)
        means = torch.from_numpy(unpacked(arrays["means"])).half().to(device)
        rest = (torch.tensor(arrays[name], device=device) for name in ("tolls", "movers", "remoteness"))
        return cls(router.requires_grad_(False).to(device), means, *rest)


def train_router(features: Tensor, random: Generator) -> Forest:
    classes = max(1, min(LEAVES, len(features) // 4))
    router = _router(classes, random)
    # Each leaf starts out with a class, in another order in each tree: else most leaves stay unused.
    orders = torch.stack([torch.randperm(LEAVES, generator=random) % classes for _ in range(TREES)])
    router.leaf_logits.data = 8.0 * torch.eye(classes)[orders]
    labels = labels_by_tree(features, classes, TREES, random)
    descend(router, features, labels, random, STEPS, RATE, PENALTY)
    # As it will be stored, so that a model scores the same when it is read back.
    router.leaf_logits.data = router.leaf_logits.data[..., :1].clone()
    return router.half().float()


def _router(classes: int, random: Generator) -> Forest:
    return Forest(
        FEATURES, classes, trees=TREES, leaves=LEAVES, hidden=[HIDDEN], shared=True, generator=random
    )


def _remoteness(places: Tensor) -> Tensor:
    elsewhere = (~places).view(-1, PATCH_ROWS, PATCH_COLUMNS).numpy().view(np.uint8)
    apart = np.stack([cv2.distanceTransform(each, cv2.DIST_L2, 3) for each in elsewhere], -1)
    return torch.from_numpy(np.rint(apart.clip(0, FARTHEST)).astype(np.uint8).reshape(PATCHES, -1))
