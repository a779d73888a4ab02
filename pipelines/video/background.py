"""The empty scene as deep features, and how far a patch departs from it."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pipelines.video.grid import PATCH_COLUMNS, PATCH_ROWS, PATCHES

Floats = NDArray[np.float32]
Packed = NDArray[np.int8]  # unit-length features, a byte for each number
Chosen = NDArray[np.intp]  # numbers of patches

STEPS = 255  # no number of a unit-length feature comes near a half
ALIKE = 0.06  # the cosine distance between two views of the same patch
CHANGED_VOTE = 0.5  # of a view that differed from the empty scene, as where people often stand
ALL = np.arange(PATCHES)
_PADDED = np.pad(ALL.reshape(PATCH_ROWS, PATCH_COLUMNS), 1, "edge")
NEIGHBOURS = np.lib.stride_tricks.sliding_window_view(_PADDED, (3, 3)).reshape(PATCHES, 9)
SIDES = [1, 3, 4, 5, 7]  # of those: the patch, and the four that share a side with it


class DeepLook(NamedTuple):
    """The transformer's view of some patches of one frame. A survey has all of them."""

    patches: Chosen
    features: Packed
    changed: NDArray[np.bool_]  # the pixels differ from the empty scene's
    interest: Floats  # how much each has to teach
    colours: Floats | None  # of every patch, in a survey

    def only(self, rows: NDArray[Any]) -> "DeepLook":
        return DeepLook(
            self.patches[rows], self.features[rows], self.changed[rows], self.interest[rows], self.colours
        )


class Background(NamedTuple):
    """Features and one mean colour for each patch. No picture can be read from it."""

    features: Packed
    colours: NDArray[np.float16]
    unrest: NDArray[np.float16]  # the departure that is usual there, as of a screen, but not of a busy lane

    @classmethod
    def of(cls, surveys: Sequence[DeepLook], earlier: "Background | None" = None) -> Self:
        """What recurs most exactly in the surveys, as the floor does and its visitors do not."""
        features = np.zeros((len(surveys), PATCHES, surveys[0].features.shape[1]), np.float32)
        votes = np.zeros(features.shape[:2], np.float32)
        for number, survey in enumerate(surveys):
            features[number, survey.patches] = unpacked(survey.features)
            votes[number, survey.patches] = np.where(survey.changed, CHANGED_VOTE, 1)
        seen = votes > 0
        distances = 1 - np.einsum("ipf,jpf->pij", features, features, optimize=True)
        medoid = ((np.exp(-distances / ALIKE) * votes.T[:, None]).sum(2) * seen.T).argmax(1)
        to_medoid = distances[np.arange(PATCHES), medoid]
        alike = seen.T & (to_medoid <= 2 * ALIKE)
        mean = np.einsum("pi,ipf->pf", alike.astype(np.float32), features)
        colours = np.array([survey.colours for survey in surveys])[medoid, np.arange(PATCHES)]
        unrest = np.quantile(to_medoid * seen.T, 0.5, axis=1, method="lower")
        if earlier:
            hidden = ~seen.any(0)
            mean[hidden], colours[hidden] = unpacked(earlier.features[hidden]), earlier.colours[hidden]
        return cls(packed(mean), colours.astype(np.float16), unrest.astype(np.float16))


def departures(features: Floats, patches: Chosen, background: Packed) -> Floats:
    """Cosine distance to the nearest of each patch and its neighbours, so that a slip changes nothing."""
    likeness = background[NEIGHBOURS[patches]].astype(np.float32) @ features[:, :, None]
    return np.asarray(1 - likeness.max((1, 2)) / STEPS, np.float32)


def grown(patches: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """With their neighbours."""
    return np.asarray(patches[NEIGHBOURS].any(1))


def packed(features: NDArray[Any]) -> Packed:
    unit = features / np.maximum(np.linalg.norm(features, axis=-1, keepdims=True), 1e-9)
    return np.asarray(np.clip(np.rint(unit * STEPS), -127, 127), np.int8)


def unpacked(features: Packed) -> Floats:
    return np.asarray(features / np.float32(STEPS), np.float32)
