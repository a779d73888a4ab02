"""From labelled pictures to a model: read them, descend, and set the cut."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from pipelines.errors import BadInput
from pipelines.images.descent import Descent
from pipelines.images.model import ImageModel, encode
from pipelines.images.network import Network
from pipelines.images.pictures import Source
from pipelines.images.recipe import Recipe

FEWEST = 4  # pictures of a class
HELD_OUT = 0.2
RUNS = 20


@dataclass(frozen=True, slots=True)
class Progress:
    stage: str
    done: int
    total: int
    refusals: Sequence[BadInput] = ()  # pictures that were just left out


class Training:
    """Go through `run`, then take `model`. `state` may be saved at any yield, and restored before `run`."""

    def __init__(
        self,
        classes: Mapping[str, Sequence[Source]],
        recipe: Recipe,
        device: torch.device | str = "cpu",
        weights: Path | None = None,
    ) -> None:
        self.recipe, self.classes, self._device = recipe, list(classes), device
        self._pictures = [picture for pictures in classes.values() for picture in pictures]
        self._labels = torch.tensor([label for label, name in enumerate(classes) for _ in classes[name]])
        self._check([len(pictures) for pictures in classes.values()])
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(recipe.seed)
            self.network = Network(recipe, len(classes), weights or True).to(device)
        self._descent = Descent(self.network, recipe)
        self._readable: list[bool] = []
        # One block: a small tensor for each chunk would keep the heap from reusing the backbone's scratch.
        self._encoded = torch.empty(0)
        self._filled = 0

    def run(self) -> Iterator[Progress]:
        for refusals, encoded in encode(self.network, self._pictures[len(self._readable) :]):
            self._readable += [refusal is None for refusal in refusals]
            if encoded is not None:
                self._keep(encoded)
            yield Progress("reading", len(self._readable), len(self._pictures), list(filter(None, refusals)))
        encoded, labels, _ = self.split()
        for done, total in self._descent.run(encoded, labels):
            yield Progress("training", done, total)

    def model(self) -> ImageModel:
        encoded, _, held_out = self.split()
        scores, _ = self.network.judge(encoded if self.recipe.k else held_out)
        return ImageModel(self.recipe, self.classes, self.network, scores.sort(descending=True).values)

    def split(self) -> tuple[Tensor, Tensor, Tensor]:
        """The encoded pictures to learn from, their labels, and those held out."""
        labels = self._labels[torch.tensor(self._readable)]
        counts = labels.bincount(minlength=len(self.classes)).tolist()
        self._check(counts)
        held = torch.from_numpy(_held_out(counts, self.recipe))
        encoded = self._encoded[: self._filled]
        return encoded[~held], labels[~held].to(self._device), encoded[held]

    def state(self) -> dict[str, Tensor]:
        read = {"encoded": self._encoded[: self._filled], "readable": torch.tensor(self._readable)}
        return self._descent.state() | read

    def restore(self, state: Mapping[str, Tensor]) -> None:
        self._descent.restore(state)
        self._readable = state["readable"].tolist()
        self._filled = 0
        self._keep(state["encoded"].to(self._device))

    def _keep(self, encoded: Tensor) -> None:
        if not self._filled:
            self._encoded = encoded.new_empty(len(self._pictures), *encoded.shape[1:])
        self._encoded[self._filled : self._filled + len(encoded)] = encoded
        self._filled += len(encoded)

    def _check(self, counts: Sequence[int]) -> None:
        if len(counts) < 2:
            raise BadInput(
                f"training needs two or more classes, one sub-folder each, and found {len(counts)}"
            )
        for name, count in zip(self.classes, counts, strict=True):
            if count < FEWEST:
                raise BadInput(
                    f"the class {name!r} needs {FEWEST} or more readable pictures, and has {count}"
                )
        if self.recipe.k and self.recipe.k > sum(counts):
            raise BadInput(f"`k` is {self.recipe.k}, but there are only {sum(counts)} pictures")


def train(
    classes: Mapping[str, Sequence[Source]], recipe: Recipe, device: torch.device | str = "cpu"
) -> ImageModel:
    """In one go. A picture that cannot be read is an error."""
    training = Training(classes, recipe, device)
    for progress in training.run():
        if progress.refusals:
            raise progress.refusals[0]
    return training.model()


def _held_out(counts: Sequence[int], recipe: Recipe) -> np.ndarray:
    """Runs of neighbours from each class, since neighbours by name are often near copies of each other."""
    if recipe.k:
        return np.zeros(sum(counts), bool)
    share = min(0.5, max(HELD_OUT, 1 / recipe.flag_share / sum(counts)))
    random = np.random.default_rng(recipe.seed)
    held = []
    for count in counts:
        runs = np.array_split(np.arange(count), RUNS)
        order = np.concatenate([runs[run] for run in random.permutation(RUNS)])
        held.append(np.isin(np.arange(count), order[: math.ceil(share * count)]))
    return np.concatenate(held)
