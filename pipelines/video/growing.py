"""Trains a forest without labels: clusters of its rows stand in for classes."""

import math

import cv2
import torch
from torch import Generator, Tensor

from pipelines.forest import Forest
from pipelines.video.cell_forests import LEAVES, TREES

STEPS, RATE = 40, 0.3  # for the small forests of cells
BATCH = 256


def grow(rows: Tensor, floor: float, rarity: float, random: Generator, widest: float = math.inf) -> Forest:
    """A forest of cells. `floor` is the least deviation of a leaf, in the rows' own units."""
    forest = Forest(rows.shape[1], LEAVES, trees=TREES, leaves=LEAVES, generator=random)
    descend(forest, rows, labels_by_tree(rows, LEAVES, TREES, random), random, STEPS, RATE, least_size=floor)
    forest.fit_bounds(rows, floor, rarity=rarity, widest=widest)
    return forest


def labels_by_tree(rows: Tensor, count: int, trees: int, random: Generator) -> Tensor:
    """Each tree has its own clusters, so that their accidents average out."""
    return torch.stack([clusters(rows, count, random) for _ in range(trees)], 1)


def clusters(rows: Tensor, count: int, random: Generator) -> Tensor:
    """k-means, seeded far apart so that rare kinds of row get a class of their own."""
    cv2.setRNGSeed(int(torch.randint(2**31, (), generator=random)))  # of this thread only
    rounds = cv2.TERM_CRITERIA_MAX_ITER, 6, 0
    labels = cv2.kmeans(rows.contiguous().numpy(), count, None, rounds, 1, cv2.KMEANS_PP_CENTERS)[1]
    return torch.from_numpy(labels).long().ravel()


@torch.enable_grad()
def descend(
    forest: Forest,
    rows: Tensor,
    labels: Tensor,
    random: Generator,
    steps: int,
    rate: float,
    penalty: float = 0.0,
    least_size: float = 1e-3,
) -> None:
    """Trains on standardised rows, and leaves a frozen forest that takes them as they are."""
    centre, size = rows.mean(0), rows.var(0, correction=0).mean().sqrt().clamp_min(least_size)
    standard = (rows - centre) / size
    optimiser = torch.optim.Adam(forest.parameters(), rate, betas=(0.5, 0.9), fused=True)
    for batch in torch.randint(len(rows), (steps, BATCH), generator=random):
        optimiser.zero_grad()
        forest.loss(forest(standard[batch]), labels[batch], penalty).backward()  # type: ignore[no-untyped-call]
        optimiser.step()
    optimiser.zero_grad()
    forest.requires_grad_(False)
    first = forest.layers[0] if len(forest.layers) else forest.splits
    weight, bias = first.parameters()
    bias.sub_(centre[None] @ weight.div_(size))
