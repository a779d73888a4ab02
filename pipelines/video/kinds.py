"""What a camera has learned from deep looks, and the sample of looks that it learns from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Generator

from pipelines.storage import Arrays
from pipelines.video.background import Background, DeepLook, Floats, departures, unpacked
from pipelines.video.deep_forest import DeepForest, PatchRows, train_router
from pipelines.video.grid import PATCHES

LOOK_ROWS, SURVEY_ROWS = 48, 96  # kept of one look
TYPICAL_ROWS, RARE_ROWS = 4500, 1500  # 2.3 MB together
SURVEYS, SURVEYED = 10, 270.0  # the background comes from this many, of the last so many seconds
RECENT = 86_400.0  # seconds; the typical looks are drawn from about this much footage
FADING = 7 * 86_400.0  # seconds after which a rare look's claim to its place has halved
THING = 0.25  # the least departure from the background of a thing's patch
LEAST_USUAL, UNIT = 0.19, 0.2  # cosine distances: of the usual thing, and from there to a score of 1
SCREENED, SCREEN_AFTER, MOST_SCREENED = 1.5, 50.0, 0.15  # a score, seconds of footage, a share of the looks
PLACES_SHOWN_BY = 30  # looks at things
NUMBERS = "usual", "usual_ground", "place_trust"


class KeptLook(NamedTuple):
    start: float  # in seconds of the footage fed so far
    look: DeepLook
    lot: float  # the looks with the highest are the typical ones


class LookSample:
    """Half a lottery, which shows what is usual; half the most unusual looks, so that those are not lost."""

    def __init__(self) -> None:
        self.surveys: tuple[KeptLook, ...] = ()
        self.typical: tuple[KeptLook, ...] = ()
        self._rare: tuple[KeptLook, ...] = ()

    @property
    def looks(self) -> list[KeptLook]:
        return sorted(
            {kept.start: kept for kept in self.typical + self._rare}.values(), key=lambda k: k.start
        )

    def add(self, start: float, look: DeepLook) -> None:
        # Fields are replaced, never changed in place: snapshots share them.
        if look.colours is not None:
            self._keep_survey(start, look)
        random = np.random.default_rng(round(start * 1000))
        luck = np.log(look.interest.clip(0.02, 0.5) ** 2) + random.gumbel(size=len(look.patches))
        rows = np.argsort(-luck)[: LOOK_ROWS if look.colours is None else SURVEY_ROWS]
        if len(rows):
            thinned = look.only(rows)._replace(colours=None)
            self.keep(KeptLook(start, thinned, start / RECENT + random.gumbel()))

    def _keep_survey(self, start: float, look: DeepLook) -> None:
        """Evenly spread over the last few minutes."""
        surveys = [
            *(kept for kept in self.surveys if start - kept.start < SURVEYED),
            KeptLook(start, look, 0),
        ]
        if len(surveys) > SURVEYS:
            starts = np.array([kept.start for kept in surveys])
            del surveys[1 + int(np.argmin(starts[2:] - starts[:-2]))]
        self.surveys = tuple(surveys)

    def keep(self, kept: KeptLook) -> None:
        self.typical = _best(sorted((*self.typical, kept), key=lambda each: -each.lot), TYPICAL_ROWS)
        self._rare = _best(sorted((*self._rare, kept), key=lambda each: -_claim(each)), RARE_ROWS)


@dataclass(frozen=True, eq=False)
class Kinds:
    forest: DeepForest
    background: Background
    usual: float  # the distance of an ordinary thing's oddest part
    usual_ground: float  # the distance of an ordinary patch of the background
    place_trust: float  # from 0 to 1: how well the footage has shown where things go
    transformer: str  # the hash of its weights

    def score(self, distance: float) -> float:
        return (distance - self.usual) / UNIT

    def distance(self, score: float) -> float:
        return self.usual + score * UNIT

    def arrays(self) -> Arrays:
        forest = {f"forest.{name}": array for name, array in self.forest.arrays().items()}
        background = {f"background.{name}": array for name, array in self.background._asdict().items()}
        return forest | background | {name: np.array(getattr(self, name)) for name in NUMBERS}

    @classmethod
    def from_arrays(cls, arrays: Arrays, transformer: str) -> Self:
        forest = {name.removeprefix("forest."): arrays[name] for name in arrays if name.startswith("forest.")}
        background = Background(**{name: arrays[f"background.{name}"] for name in Background._fields})
        numbers = {name: float(arrays[name]) for name in NUMBERS}
        return cls(DeepForest.from_arrays(forest), background, **numbers, transformer=transformer)


def learn_kinds(
    sample: LookSample,
    folds: Sequence[int],
    earlier: Kinds | None,
    previous: Kinds | None,
    transformer: str,
    random: Generator,
) -> Kinds:
    """`folds` has one for each of `sample.looks`. The usual distance is that of held-out looks.

    `earlier` stands in for a sample that was lost. `previous` is what this is to replace.
    """
    surveys, looks = [kept.look for kept in sample.surveys], sample.looks
    background = Background.of(surveys, earlier.background if earlier else None)
    apart = [departures(unpacked(k.look.features), k.look.patches, background.features) for k in looks]
    inherited = [earlier.forest.rows()] if earlier else []

    parts = [_rows(kept.look, own) for kept, own in zip(looks, apart, strict=True)]
    inherited += [_forgotten(previous.forest.rows(), parts + inherited)] if previous else []
    router = train_router(torch.cat([part.features for part in parts + inherited]), random)

    def fitted(chosen: Sequence[int]) -> DeepForest:
        columns = zip(*(parts[n] for n in chosen), *inherited, strict=True)
        return DeepForest.fit(router, PatchRows(*map(torch.cat, columns)))

    (oddest, oddest_here), ground = np.zeros((2, len(looks))), []
    for fold in sorted(set(folds)) if len(set(folds)) > 1 else ():
        forest = fitted([n for n, own in enumerate(folds) if own != fold])
        for n in (n for n, own in enumerate(folds) if own == fold):
            look = looks[n].look
            distances = forest.distances(torch.tensor(unpacked(look.features)), torch.tensor(look.patches))
            oddest[n] = np.sort(np.minimum(distances.anywhere.numpy(), apart[n]))[-4:].mean()
            oddest_here[n] = np.sort(np.minimum(distances.here.numpy(), apart[n]))[-4:].mean()
            ground += distances.anywhere.numpy()[~look.changed & (apart[n] < THING)].tolist()
    typical = {kept.start for kept in sample.typical}
    busy = [k.start in typical and _movers(k.look, d).sum() >= 3 for k, d in zip(looks, apart, strict=True)]
    # The median, so that no oddity in the footage lifts it. Too few looks leave the floor.
    usual = max(float(np.median(oddest[busy])) if sum(busy) > 5 else 0.0, LEAST_USUAL)
    odd = oddest > usual + SCREENED * UNIT
    is_screened = looks[-1].start - looks[0].start >= SCREEN_AFTER and _is_brief(looks, odd)
    forest = fitted(np.flatnonzero(~(odd & is_screened)).tolist())
    # Where held-out things often turn up in new places, a new place says little.
    strays = float(np.quantile((oddest_here - oddest)[busy], 0.9)) if any(busy) else 0.0
    place_trust = min(1, sum(busy) / PLACES_SHOWN_BY) * min(1, UNIT / 2 / max(strays, 1e-6))
    place_trust = max(place_trust, earlier.place_trust if earlier else 0)
    return Kinds(
        forest, background, usual, float(np.median(ground or [0.0])), float(place_trust), transformer
    )


def _forgotten(known: PatchRows, parts: Sequence[PatchRows]) -> PatchRows:
    """The rare kinds that have left the sample. They would raise incidents, and so never be learned again."""
    nearest = 1 - (known.features @ torch.cat([part.features for part in parts]).T).amax(1)
    return PatchRows(*(column[nearest > LEAST_USUAL] for column in known))


def _is_brief(looks: Sequence[KeptLook], odd: NDArray[np.bool_]) -> bool:
    """A brief odd event stays out of the forest, or it would not be odd when it happens again."""
    seconds = len({kept.start // 1 for kept, is_odd in zip(looks, odd, strict=True) if is_odd})
    return seconds <= MOST_SCREENED * (looks[-1].start - looks[0].start) and not odd.all()


def _rows(look: DeepLook, apart: Floats) -> PatchRows:
    places = torch.zeros(len(look.patches), PATCHES, dtype=torch.bool)
    places[torch.arange(len(places)), torch.tensor(look.patches)] = True
    return PatchRows(torch.tensor(unpacked(look.features)), places, torch.tensor(_movers(look, apart)))


def _movers(look: DeepLook, apart: Floats) -> NDArray[np.bool_]:
    return look.changed & (apart > THING)


def _claim(kept: KeptLook) -> float:
    return float(np.log2(kept.look.interest.max().clip(0.01)) + kept.start / FADING)


def _best(ranked: Sequence[KeptLook], rows: int) -> tuple[KeptLook, ...]:
    return tuple(
        ranked[: int(np.searchsorted(np.cumsum([len(k.look.patches) for k in ranked]), rows, "right"))]
    )
