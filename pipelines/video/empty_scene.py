"""A running camera's idea of its empty scene, in pixels and in deep features, and what may join it."""

import math

import numpy as np
from numpy.typing import NDArray

from pipelines.video.background import (
    ALL,
    NEIGHBOURS,
    Background,
    Chosen,
    DeepLook,
    Floats,
    departures,
    grown,
    packed,
    unpacked,
)
from pipelines.video.foreground import LEAST_CHANGE, Foreground, by_dot, by_patch, shade
from pipelines.video.grid import FEATURES, PATCH_COLUMNS, PATCH_ROWS, PATCHES
from pipelines.video.picture import Pixels

# Cosine distances from the empty scene: where a patch begins to be a thing, and where it surely is one.
FAINT, CLEAR = 0.2, 0.4
NEW_LIGHT, KNOWN_LIGHT = 0.12, 0.07  # ones that most of the picture shares
UNLIKE, RECOLOURED = 0.15, 0.12  # of a patch in a first frame, in features and in log colour
AT_REST = 0.7  # seconds before which no change is taken for the scene
LASTING_LIGHT = 10.0  # seconds after which a light is worth returning to


class EmptyScene:
    def __init__(self, time: float, working: Pixels, known: Background | None) -> None:
        """Things that are in view from the start show against `known`, the scene as it was last seen."""
        self.foreground = Foreground(time, working)
        self.surveyed_at = self.seeded_at = self.relit_at = self.changed_at = -math.inf
        self.is_same_light = False  # as in the scene that it was seeded from
        self.doubtful = np.zeros(PATCHES, bool)  # where the first frame was unlike that scene
        self.unrest = known.unrest if known else np.zeros(PATCHES, np.float16)
        self._features = self._former = np.zeros((0, FEATURES), np.int8)  # now, and before a lasting change
        self._colours = by_patch(self.foreground.colours)
        self._other_lights = [known] if known else []
        self._surveyed = np.full_like(self._colours, np.inf)

    @property
    def is_as_surveyed(self) -> bool:
        """Whether another survey would only show the same."""
        return bool(np.abs(self.foreground.patch_colours() - self._surveyed).max() < LEAST_CHANGE)

    def background(self) -> Background:
        return Background(self._features.copy(), self._colours.astype(np.float16), self.unrest)

    def departures(self, time: float, patches: Chosen, features: Floats) -> Floats:
        """From the empty scene. In a survey, less what the whole picture shares."""
        if len(patches) < PATCHES:
            return self._departures(patches, features)
        is_switched, self.surveyed_at = self.foreground.switched_at > self.surveyed_at, time
        self._surveyed = self.foreground.patch_colours()
        if is_switched or not len(self._features) or _shared(self._departures(patches, features)) > NEW_LIGHT:
            self._change_light(time, features)
        apart = self._departures(patches, features)
        return apart - max(0.0, _shared(apart) - 0.03)

    def absorb(self, time: float, look: DeepLook, apart: Floats, settled: NDArray[np.bool_]) -> None:
        """Shade or a slip changes pixels and hardly features: it joins the scene, as the `settled` do."""
        foreground = self.foreground
        looked, strong = np.zeros((2, PATCHES), bool)
        looked[look.patches], strong[look.patches] = True, apart > FAINT
        strong &= by_patch(foreground.moving | foreground.standing) > 0
        plain = looked & (~grown(strong) | settled)
        foreground.absorb(by_dot(plain) & ((time - foreground.since >= AT_REST) | (self.relit_at == time)))
        # Only a survey's features are exact, but a thing that has settled must not wait for one.
        renewed = plain & (by_patch(foreground.moving) == 0) & (settled | (look.colours is not None))
        if (lasting := renewed & strong).any():
            self._former = self._former if len(self._former) else self._features.copy()
            self._former[lasting], self.changed_at = self._features[lasting], time
        self.doubtful &= ~renewed
        self._features[renewed] = look.features[renewed[look.patches]]
        self._colours[renewed] = by_patch(foreground.colours)[renewed]

    def is_gap(self, dots: Chosen, patches: Chosen, core: Chosen, features: Floats) -> bool:
        """Whether what stands there is more like its surroundings than the empty scene was."""
        pixels = self.foreground
        if not self.doubtful[patches].any() and (
            pixels.has_lost_outline(dots) or pixels.has_lost_colour(dots)
        ):
            return True
        around = unpacked(self._features[np.setdiff1d(NEIGHBOURS[NEIGHBOURS[patches]], NEIGHBOURS[patches])])
        before = unpacked(packed(unpacked(self._features[core]).mean(0)))
        return bool((around @ features).max(initial=0) > (around @ before).max(initial=0) + 0.1)

    def _departures(self, patches: Chosen, features: Floats) -> Floats:
        apart = departures(features, patches, self._features)
        return np.minimum(apart, departures(features, patches, self._former)) if len(self._former) else apart

    def _change_light(self, time: float, features: Floats) -> None:
        """Goes back to a scene that it knows, if this is one: a flash must not swallow what was left."""
        is_first, known = not len(self._features), self._other_lights
        if not is_first and time - max(self.relit_at, self.seeded_at) >= LASTING_LIGHT:
            self._other_lights = [self.background(), *known[:1]]
        options = [(departures(features, ALL, each.features), each) for each in known]
        apart, best = min(options, key=lambda option: _shared(option[0]), default=(None, None))
        if best and apart is not None and _shared(apart) <= KNOWN_LIGHT:
            self._seed(time, features, apart - _shared(apart), best)
        else:
            self.relit_at = time
            self._features = packed(features) if is_first else self._features

    def _seed(self, time: float, features: Floats, apart: Floats, known: Background) -> None:
        colours = by_patch(self.foreground.colours)
        shift = (colours - known.colours).astype(np.float32).reshape(PATCH_ROWS, PATCH_COLUMNS, 3)
        error = (shift - shade(shift)).reshape(PATCHES, 3)
        size, unlike = np.abs(error).max(1), apart > UNLIKE
        self.foreground.restart(error, unlike & ((size > RECOLOURED + 2 * np.median(size)) | (apart > CLEAR)))
        self._features = np.where(unlike[:, None], known.features, packed(features))
        self._colours = colours - error * unlike[:, None]
        self.seeded_at, self.doubtful, self.is_same_light = time, unlike, bool(np.quantile(size, 0.75) < 0.05)


def _shared(apart: Floats) -> float:
    return float(np.quantile(apart, 0.3))
