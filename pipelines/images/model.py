"""A trained image model, and its file."""

import math
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch
from PIL import Image
from torch import Tensor

from pipelines.errors import BadInput
from pipelines.images.network import Network
from pipelines.images.pictures import Source, read
from pipelines.images.recipe import Recipe
from pipelines.storage import Arrays, Format

FORMAT = Format("image model", 1)
CHUNK, CHUNK_PIXELS = 32, 2**21  # the most that is encoded at once


@dataclass(frozen=True, slots=True)
class Verdict:
    score: float
    outlier: bool
    label: str


@dataclass(frozen=True, eq=False)
class ImageModel:
    recipe: Recipe
    classes: list[str]
    network: Network
    normal_scores: Tensor  # highest first: of the held-out pictures or, under `k`, of the training set

    @property
    def rank(self) -> int:
        """Which of the normal scores is the cut. A new one exceeds the r-th of n with chance r / (n + 1)."""
        return self.recipe.k or max(1, math.floor(self.recipe.flag_share * (len(self.normal_scores) + 1)))

    @property
    def threshold(self) -> float:
        return float(self.normal_scores[self.rank - 1])

    def judge(self, pictures: Sequence[Source]) -> Iterator[Verdict | BadInput]:
        """For each picture in turn, the verdict or why it cannot be read."""
        for refusals, encoded in encode(self.network, pictures):
            verdicts = iter([] if encoded is None else self._verdicts(encoded))
            yield from (refusal or next(verdicts) for refusal in refusals)

    def _verdicts(self, encoded: Tensor) -> list[Verdict]:
        scores, labels = self.network.judge(encoded)
        return [
            Verdict(score, score > self.threshold, self.classes[label])
            for score, label in zip(scores.tolist(), labels.tolist(), strict=True)
        ]

    def to_bytes(self) -> bytes:
        """With the backbone in it, so that scoring needs nothing else."""
        tensors = self.network.state_dict() | {"normal_scores": self.normal_scores}
        return FORMAT.pack({"recipe": self.recipe.model_dump(), "classes": self.classes}, to_arrays(tensors))

    @classmethod
    def load(cls, path: Path | str, device: torch.device | str = "cpu") -> Self:
        try:
            with Path(path).open("rb") as file:
                # Of any other file, such as a film, only enough to say what it is.
                about, arrays = FORMAT.unpack(file.read(-1 if FORMAT.describes(Path(path)) else 2**22))
            recipe, classes, tensors = Recipe(**about["recipe"]), about["classes"], to_tensors(arrays)
            model = cls(recipe, classes, Network(recipe, len(classes)), tensors.pop("normal_scores"))
            model.network.load_state_dict(tensors)
        except (KeyError, TypeError, ValueError, RuntimeError) as error:
            raise BadInput(f"{path}: {error}") from None
        model.network.to(device)
        return model


def to_arrays(tensors: Mapping[str, Tensor]) -> Arrays:
    return {name: tensor.numpy(force=True) for name, tensor in tensors.items()}


def to_tensors(arrays: Arrays) -> dict[str, Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}


def encode(
    network: Network, pictures: Sequence[Source]
) -> Iterator[tuple[list[BadInput | None], Tensor | None]]:
    """Chunk by chunk: why each picture was refused, if it was, and the others encoded."""

    def fitted(source: Source) -> Image.Image | BadInput:
        try:
            return network.backbone.fit(read(source, 2 * network.backbone.side))
        except BadInput as refusal:
            return refusal

    count = min(CHUNK, CHUNK_PIXELS // network.backbone.side**2)
    with ThreadPoolExecutor(min(4, torch.get_num_threads())) as pool:
        for start in range(0, len(pictures), count):
            chunk = pictures[start : start + count]
            # Threads pay for decoding files, which releases the GIL, and cost more than they save otherwise.
            results = list((map if isinstance(chunk[0], Image.Image) else pool.map)(fitted, chunk))
            good = [each for each in results if not isinstance(each, BadInput)]
            refusals = [each if isinstance(each, BadInput) else None for each in results]
            yield refusals, network.backbone.encode(good) if good else None
