"""The deep neural decision forest (Kontschieder et al. 2015), scored by its max route.

Split n goes left with probability sigmoid(f_n(x)). A leaf's route probability mu is the product of
the decisions on its path. Routes are logarithms throughout, because confident ones round to 1.
Splits are numbered breadth first, and leaves from left to right.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

CLOSED = -1e9  # added to the log route of a leaf that hardly any data reached


class TreeLinear(nn.Module):
    """One fully connected layer per tree: (trees or 1, samples, inputs) to (trees, samples, outputs)."""

    def __init__(self, trees: int, inputs: int, outputs: int, generator: torch.Generator | None) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(trees, inputs, outputs, generator=generator) / inputs**0.5)
        self.bias = nn.Parameter(torch.zeros(trees, 1, outputs))

    def forward(self, x: Tensor) -> Tensor:
        return x @ self.weight + self.bias


class Forest(nn.Module):
    """Calling it maps features (samples, features) to log routes (samples, trees, leaves).

    `hidden` gives the widths of the layers before the splits, which each tree has to itself unless
    they are `shared`. Gradients reach the features, so a backbone can train with the forest.
    """

    mean: Tensor
    deviation: Tensor
    closed: Tensor

    def __init__(
        self,
        features: int,
        classes: int,
        *,
        trees: int,
        leaves: int,
        hidden: Sequence[int] = (),
        shared: bool = False,
        generator: torch.Generator | None = None,
    ) -> None:
        super().__init__()
        if leaves < 2 or leaves.bit_count() != 1:
            raise ValueError(f"a tree's leaves must be a power of two, not {leaves}")
        widths = [features, *hidden]
        self.layers = nn.Sequential()
        for inputs, outputs in pairwise(widths):
            self.layers.extend([TreeLinear(1 if shared else trees, inputs, outputs, generator), nn.ReLU()])
        self.splits = TreeLinear(trees, widths[-1], leaves - 1, generator)
        self.leaf_logits = nn.Parameter(torch.randn(trees, leaves, classes, generator=generator))
        for bound in ("mean", "deviation", "closed"):
            self.register_buffer(bound, None)  # until `fit_bounds`

    def decisions(self, x: Tensor) -> Tensor:
        """f_n(x), as (samples, trees, splits)."""
        logits: Tensor = self.splits(self.layers(x[None]))
        return logits.transpose(0, 1).float()

    def forward(self, x: Tensor) -> Tensor:
        logits = self.decisions(x)
        left = logsigmoid(logits)
        return _along_paths(left, left - logits)

    @torch.no_grad()
    def quick_routes(self, x: Tensor) -> Tensor:
        """`forward` to within 1e-5, and several times as fast on a CPU."""
        logits = self.decisions(x)
        right = _softplus(logits).neg_()
        return _along_paths(right + logits, right)

    def log_probabilities(self, routes: Tensor) -> Tensor:
        """Each tree's log P(class), as (samples, trees, classes)."""
        with torch.autocast(routes.device.type, enabled=False):
            mixed = torch.einsum("ntl,tlc->ntc", routes.exp(), self.leaf_logits.softmax(-1))
        return mixed.clamp_min(1e-30).log()

    def predict(self, routes: Tensor) -> Tensor:
        """P(class), averaged over the trees."""
        return self.log_probabilities(routes).exp().mean(1)

    def loss(self, routes: Tensor, labels: Tensor, penalty: float = 0.0) -> Tensor:
        """The mean over samples and trees of -log P(label) + penalty * `route_entropy`.

        Each tree may have its own column of `labels`.
        """
        chosen = labels.view(len(labels), -1, 1).expand(-1, routes.shape[1], 1)
        loss = -self.log_probabilities(routes).gather(2, chosen).mean()
        return loss + penalty * route_entropy(routes).mean() if penalty else loss

    @torch.no_grad()
    def fit_bounds(
        self,
        x: Tensor,
        floor: float | Tensor,
        least: float = 3.0,
        rarity: float = 0.0,
        widest: float = math.inf,
    ) -> None:
        """Give each leaf the route-weighted mean and deviation of the training features `x`.

        `floor` is added to the deviations in quadrature, and none exceeds `widest`. A leaf that fewer than
        `least` samples reach is closed, unless it is its tree's fullest. With `rarity`, a route also pays
        that many times the logarithm of how much emptier its leaf is than the fullest.
        """
        mu = self(x).exp().permute(1, 2, 0).double()
        reached = mu.sum(-1, keepdim=True).clamp_min(1e-30)
        mean = mu @ x.double() / reached
        variance = (mu @ x.double().square() / reached - mean.square()).clamp_min(0)
        self.mean, self.deviation = mean.float(), (variance + floor**2).sqrt().clamp_max(widest).float()
        fullest = reached.amax(1, keepdim=True)
        toll = (reached < fullest.clamp_max(least)) * CLOSED + rarity * (reached / fullest).log()
        self.closed = toll[..., 0].float()

    def bounded_route(self, x: Tensor) -> Tensor:
        """The mean over trees of max(log mu - distance^2 / 2). It falls far from the training data."""
        routes: Tensor = self(x)
        fit = (_powers(x) @ self._closeness()).view_as(routes)
        return (routes + fit).amax(-1).mean(-1)

    @torch.no_grad()
    def packed(self) -> Tensor:
        """A forest without hidden layers as one matrix, for `packed_bounded_route`."""
        if len(self.layers):
            raise ValueError("hidden layers cannot be packed")
        weight, bias = self.splits.weight.transpose(0, 1), self.splits.bias.transpose(0, 1)
        splits = torch.cat([torch.zeros_like(weight), weight, bias])
        # log sigmoid(f) = f - softplus(f) and log sigmoid(-f) = -softplus(f): the f is linear in x.
        leaves = self._closeness() + _along_paths(splits, torch.zeros_like(splits)).flatten(1)
        return torch.cat([splits.flatten(1), leaves], 1).T.contiguous()

    def _closeness(self) -> Tensor:
        """The matrix that takes `_powers(x)` to each leaf's -distance^2 / 2."""
        precision = self.deviation**-2
        constant = self.closed - (self.mean.square() * precision).sum(-1) / 2
        return torch.cat([-precision / 2, self.mean * precision, constant[..., None]], -1).flatten(0, 1).T


def max_route(routes: Tensor) -> Tensor:
    """The published confidence: the sum over trees of the largest mu."""
    return routes.amax(-1).exp().sum(-1)


def route_entropy(routes: Tensor) -> Tensor:
    """H(softmax(mu)) per tree, rescaled so that one certain route gives 0 and even routes give 1."""
    leaves = routes.shape[-1]
    logs = routes.exp().log_softmax(-1)
    # As the distance from log(leaves), since with many leaves the entropy itself barely moves.
    shortfall = (logs.exp() * (logs + math.log(leaves))).sum(-1)
    widest = math.e / (math.e + leaves - 1) - math.log1p((math.e - 1) / leaves)
    return 1 - shortfall / widest


def path_matrix(leaves: int) -> Tensor:
    """(leaves, splits): 1 where the split lies on the leaf's path."""
    return _along_paths(torch.eye(leaves - 1), torch.eye(leaves - 1)).T.contiguous()


def packed_bounded_route(forests: Tensor, paths: Tensor, x: Tensor) -> Tensor:
    """`Forest.bounded_route` of x[i], (samples, features), under forests[i], for all i in one product."""
    leaves, splits = paths.shape
    trees = forests.shape[-2] // (leaves + splits)
    decisions, fit = torch.split(forests @ _powers(x).mT, [trees * splits, trees * leaves], -2)
    turns = paths @ torch.unflatten(_softplus(decisions), -2, (trees, splits))
    return (torch.unflatten(fit, -2, (trees, leaves)) - turns).amax(-2).mean(-2)


def _softplus(x: Tensor) -> Tensor:
    """To within 1e-6, and several times as fast as torch's on a CPU."""
    return x.clamp(-15, 15).neg_().sigmoid_().log_().neg_().clamp_min_(x)


def _powers(x: Tensor) -> Tensor:
    return torch.cat([x.square(), x, torch.ones_like(x[..., :1])], -1)


def _along_paths(left: Tensor, right: Tensor) -> Tensor:
    """For each leaf, the sum of the `left` or `right` terms of the splits that lead to it."""
    total = torch.zeros_like(left[..., :1])
    while (width := total.shape[-1]) <= left.shape[-1]:
        level = slice(width - 1, 2 * width - 1)
        total = torch.stack([total + left[..., level], total + right[..., level]], -1).flatten(-2)
    return total
