"""A backbone under one of the paper's four heads."""

import math
from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn

from pipelines.errors import BadInput
from pipelines.forest import Forest, max_route
from pipelines.images.backbones import Convolutions, Pretrained, half_precision
from pipelines.images.recipe import Recipe

MAX_WEIGHTS = 200_000_000  # each takes 16 bytes or more in training
EVENNESS = 2.0  # the weight of the loss on noised features


class WeightedSum(nn.Module):
    """A plain classifier, whose confidence is its largest logit."""

    highest_score = 0.0  # of even logits: they start around zero, and training hardly moves their sum

    def __init__(self, features: int, classes: int, recipe: Recipe) -> None:
        super().__init__()
        widths = [features, *recipe.hidden]
        self.layers = nn.Sequential()
        for inputs, outputs in pairwise(widths):
            self.layers.extend([nn.Linear(inputs, outputs), nn.ReLU()])
        self.layers.append(nn.Linear(widths[-1], classes))

    def loss(self, features: Tensor, labels: Tensor, noise: Tensor) -> Tensor:
        return nn.functional.cross_entropy(self.layers(features), labels)

    def judge(self, features: Tensor) -> tuple[Tensor, Tensor]:
        largest, label = self.layers(features).max(1)
        return -largest, label


class MaxRoute(nn.Module):
    """The forest, whose confidence is the sum of its trees' likeliest routes."""

    def __init__(self, features: int, classes: int, recipe: Recipe) -> None:
        super().__init__()
        leaves = recipe.leaves or max(16, 2 ** math.ceil(math.log2(1.5 * classes)))
        shared = recipe.variant == "shared"
        *layers, splits = (a * b for a, b in pairwise([features, *recipe.hidden, leaves]))
        if (weights := sum(layers) * (1 if shared else recipe.trees) + splits * recipe.trees) > MAX_WEIGHTS:
            raise BadInput(
                f"the forest would have {weights:,} weights, over the limit of {MAX_WEIGHTS:,}: "
                "lower `trees`, `leaves` or `hidden`"
            )
        self.forest = Forest(
            features, classes, trees=recipe.trees, leaves=leaves, hidden=recipe.hidden, shared=shared
        )
        self.penalty = recipe.penalty if recipe.variant == "penalty" else 0.0
        self.noise, self.depth = recipe.noise, math.log2(leaves)
        self.highest_score = -recipe.trees / leaves  # of even routes

    def loss(self, features: Tensor, labels: Tensor, noise: Tensor) -> Tensor:
        loss = self.forest.loss(self.forest(features), labels, self.penalty)
        if not self.noise:
            return loss
        # Nothing else tells a split what to do away from the data, where a sigmoid grows ever surer.
        strength = features.float().square().mean(1, keepdim=True).sqrt()
        drowned = (features + self.noise * strength * noise) / math.hypot(1, self.noise)
        unevenness: Tensor = -self.forest(drowned).mean() / self.depth
        return loss + EVENNESS * unevenness

    def judge(self, features: Tensor) -> tuple[Tensor, Tensor]:
        routes = self.forest(features).double()  # in float32 the surest routes would tie
        return -max_route(routes), self.forest.predict(routes.float()).argmax(1)


class Network(nn.Module):
    """Calling it gives the loss of a batch from `backbone.encode`, given standard noise for its features."""

    def __init__(self, recipe: Recipe, classes: int, weights: Path | bool = False) -> None:
        super().__init__()
        if isinstance(weights, Path) and not recipe.frozen:
            raise BadInput(f"the {recipe.backbone} network is trained from scratch: leave out `weights`")
        self.backbone = Pretrained(recipe, weights) if recipe.frozen else Convolutions(recipe.backbone)
        head = WeightedSum if recipe.variant == "weighted_sum" else MaxRoute
        self.head = head(self.backbone.features, classes, recipe)

    def forward(self, encoded: Tensor, labels: Tensor, noise: Tensor) -> Tensor:
        with half_precision(encoded.device):
            return self.head.loss(self.backbone(encoded), labels, noise)

    @torch.no_grad()
    def judge(self, encoded: Tensor) -> tuple[Tensor, Tensor]:
        """Each picture's score, which is higher for an outlier, and the number of its likeliest class."""
        self.eval()
        scores, labels = zip(
            *(self.head.judge(self.backbone(part)) for part in torch.split(encoded, 256)), strict=True
        )
        return torch.cat(scores).double().cpu(), torch.cat(labels).cpu()
