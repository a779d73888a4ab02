"""Takes the deep looks of a batch: the patches of all its cameras go through the transformer together."""

from collections.abc import Iterator, Sequence
from weakref import WeakKeyDictionary

import torch

from pipelines.video.deep_forest import DeepForest
from pipelines.video.grid import PATCHES
from pipelines.video.stream import Step
from pipelines.video.transformer import Patches, Transformer


class DeepLooks:
    def __init__(self, transformer: Transformer, device: torch.device) -> None:
        self.transformer, self._device = transformer, device
        self._most_patches = 64 * PATCHES if device.type == "cuda" else PATCHES  # in one pass
        self._resident: WeakKeyDictionary[DeepForest, DeepForest] = WeakKeyDictionary()

    def follow(self, steps: Sequence[Step]) -> None:
        """Fills in their sightings. What one frame's look shows decides where the next one looks."""
        for turn in _turns(steps):
            wanted = [(step, patches) for step in turn if (patches := step.stream.follow(step))]
            while wanted:
                wanted = wanted[self._take(wanted) :]
            for step in turn:
                if step.judge:
                    step.sightings = step.judge.sightings(step.motion_heat, step.stream.knows_view)
                    step.glitch = step.judge.glitch

    def _take(self, wanted: list[tuple[Step, Patches]]) -> int:
        """Takes as many looks as fit into one pass, and says how many."""
        count, patches = 0, 0
        while count < len(wanted) and (
            not count or patches + len(wanted[count][1].chosen) <= self._most_patches
        ):
            count, patches = count + 1, patches + len(wanted[count][1].chosen)
        try:
            encoded = self.transformer([look for _, look in wanted[:count]])
        except torch.OutOfMemoryError:
            if count == 1:
                raise
            self._most_patches = patches // 2
            return 0
        for (step, look), (features, context) in zip(wanted, encoded, strict=False):
            kinds, distances = step.model.kinds if step.model else None, None
            if kinds:
                chosen = torch.from_numpy(look.chosen).to(self._device)
                distances = torch.stack(self._forest(kinds.forest).distances(features, chosen)).cpu().numpy()
            assert step.judge
            step.deep_look = step.judge.take(
                look.chosen, features.cpu().numpy(), distances, kinds, step.stream.knows_view
            )
            step.judge.context = context
        return count

    def _forest(self, forest: DeepForest) -> DeepForest:
        if self._device.type == "cpu":
            return forest
        if forest not in self._resident:
            self._resident[forest] = DeepForest.from_arrays(forest.arrays(), self._device)
        return self._resident[forest]


def _turns(steps: Sequence[Step]) -> Iterator[list[Step]]:
    """Each camera's first frame, then each one's second, and so on."""
    queues: dict[object, list[Step]] = {}
    for step in steps:
        queues.setdefault(step.stream, []).append(step)
    for turn in range(max(map(len, queues.values()), default=0)):
        yield [queue[turn] for queue in queues.values() if turn < len(queue)]
