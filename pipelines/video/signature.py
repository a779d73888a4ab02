"""A summary of the whole picture, and how two differ. Tiles vote, so a passing object changes nothing."""

import zlib
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import product
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from pipelines.video.grid import HEIGHT, WIDTH
from pipelines.video.picture import Picture

Array = NDArray[Any]

TILE, COARSE = 20, 4  # working pixels to a tile, and to a coarse pixel
DOWN, ACROSS = HEIGHT // TILE, WIDTH // TILE
TILES = DOWN * ACROSS
BLACK = 8  # added to brightness, so that noise in the dark is no large ratio
LIGHT_STEP = 0.22  # the logarithm of a quarter more, or a fifth less
EDGE = 0.05  # a step in log brightness between coarse pixels that counts as one
PLAIN = 1.0  # grey levels between coarse pixels; a lens cap shows less
FEWEST_VOTES = 4


class ViewChange(StrEnum):
    LIGHT = "light"
    COLOUR = "colour"
    VIEW = "view"
    BLURRED = "blurred"
    COVERED = "covered"
    FROZEN = "frozen"
    DAMAGED = "damaged"


@dataclass(frozen=True, slots=True, eq=False)
class Signature:
    """Statistics of each tile. They can be stored, for no picture can be made from them."""

    light: Array  # log brightness
    contrast: Array  # of coarse shapes, in grey levels
    detail: Array  # of fine ones, as a share of the brightness
    layout: Array  # the signs of the coarse edges: a perceptual hash
    colour: float
    checksum: int = 0  # of the pixels; not stored

    @classmethod
    def of(cls, picture: Picture, seen: Array) -> Self:
        """`seen` says which tiles are free of any mask."""
        grey = picture.grey
        small = _shrink(_shrink(picture.working, 2), 2)
        coarse = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY).astype(np.float32) + BLACK
        steps = cv2.merge([cv2.Sobel(coarse, -1, *axis, ksize=1, scale=0.5) for axis in ((1, 0), (0, 1))])
        light = _tile_means(coarse)
        fine = cv2.Laplacian(grey, cv2.CV_32F)
        edges = _tiled(np.rint(np.clip(steps / coarse[..., None] / (2 * EDGE), -1, 1)))
        spread = _tile_means(cv2.absdiff(small[..., 0], small[..., 2]).astype(np.float32))
        return cls(
            np.log(light) * seen,
            np.sqrt(_tiled(steps * steps).sum(1) * (COARSE / TILE) ** 2) * seen,
            np.sqrt(_tile_means(fine * fine)) / light * seen,
            edges * seen[:, None],
            float((spread / light) @ seen) / max(1, int(seen.sum())),
            zlib.crc32(_tiled(grey)[seen].data),
        )

    @property
    def is_blank(self) -> bool:
        """A tenth of the tiles may show something, such as the clock that a camera prints."""
        return bool(np.count_nonzero(self.contrast > PLAIN) < 0.1 * np.count_nonzero(self.light))

    def agreement(self, other: "Signature") -> tuple[Array, Array]:
        """Which tiles show the same shapes as `other`'s, and which have enough of them there to tell."""
        edges, own = (np.einsum("ij,ij->i", layout, layout) for layout in (other.layout, self.layout))
        return np.einsum("ij,ij->i", self.layout, other.layout) > 0.5 * np.sqrt(edges * own), edges >= 8

    def change_from(self, scene: "Signature", votes: Array) -> ViewChange | None:
        votes = votes & (scene.light > 0)  # it may have been seen through another mask
        if (voters := np.count_nonzero(votes)) < FEWEST_VOTES:
            return None
        relit = votes & (np.abs(self.light - scene.light) > LIGHT_STEP)
        same, shaped = self.agreement(scene)
        is_same_view, shaped = _share(same, shaped) >= 0.4, shaped & votes
        if _share(self.contrast < 0.2 * scene.contrast, shaped) > 0.5 and _share(relit, votes) > 0.3:
            return ViewChange.COVERED
        if abs(self.colour - scene.colour) > 0.02 + 0.75 * max(self.colour, scene.colour):
            return ViewChange.COLOUR
        finest = votes & (scene.detail >= np.sort(scene.detail[votes])[voters * 2 // 3])
        # In another view the shapes differ, and the detail has only moved to other tiles.
        is_dull = np.sort(self.detail)[-TILES // 6] < 0.3 * np.sort(scene.detail)[-TILES // 6]
        is_duller = _share(self.detail < 0.45 * scene.detail, finest) > 0.7 and _share(relit, votes) < 0.3
        if is_duller and (is_dull or is_same_view):
            return ViewChange.BLURRED
        if _share(relit & same, shaped) > 0.3:  # a lamp leaves the shapes as they were; an object does not
            return ViewChange.LIGHT
        if _share(~same, shaped) > 0.6 and not self._is_slip_of(scene, shaped):
            return ViewChange.VIEW
        return ViewChange.LIGHT if _share(relit, votes) > 0.6 else None

    def _is_slip_of(self, scene: "Signature", shaped: Array) -> bool:
        """Whether it shows the same view a coarse pixel aside, as a camera on a swaying pole does."""
        side = TILE // COARSE
        whole = self.layout.reshape(DOWN, ACROSS, side, side, 2).swapaxes(1, 2).reshape(DOWN * side, -1, 2)
        slips = (
            replace(self, layout=_tiled(np.roll(whole, by, (0, 1)))) for by in product((-1, 0, 1), repeat=2)
        )
        return any(_share(slip.agreement(scene)[0], shaped) >= 0.4 for slip in slips)

    def garbled_rows(self, scene: "Signature") -> Array:
        """Rows of tiles with other shapes and contrast from side to side, and not lit alike by a lamp."""
        less, more = np.sort([self.contrast, scene.contrast], 0)
        unlike = (~self.agreement(scene)[0] & (more > 2 * less + PLAIN)).reshape(DOWN, ACROSS)
        step = np.trunc((self.light - scene.light) / LIGHT_STEP).clip(-1, 1).reshape(DOWN, ACROSS)
        return np.asarray((unlike.mean(1) > 0.6) & (np.abs(step.mean(1)) < 0.75))

    def hides_part_of(self, scene: "Signature", votes: Array) -> bool:
        """Much is gone, but the rest is where it was and lit as it was: no lamp, and no moved camera."""
        same, shaped = self.agreement(scene)
        relit, shaped = np.abs(self.light - scene.light) > LIGHT_STEP, shaped & votes
        return _share(same & relit, shaped) < 0.15 < _share(same & ~relit, shaped) < 0.6

    def stored(self) -> dict[str, Any]:
        measures = np.stack([self.light, self.contrast, self.detail]).astype("<f4")
        layout = zlib.compress(self.layout.astype(np.int8).tobytes())
        return {"measures": measures.tobytes(), "layout": layout, "colour": self.colour}

    @classmethod
    def restored(cls, measures: bytes, layout: bytes, colour: float) -> Self:
        light, contrast, detail = np.frombuffer(measures, "<f4").reshape(3, TILES)
        signs = np.frombuffer(zlib.decompress(layout), np.int8).reshape(TILES, -1).astype(np.float32)
        return cls(light, contrast, detail, signs, colour)


def seen_tiles(masked: Array) -> Array:
    """From a HEIGHT x WIDTH mask."""
    return np.asarray(~_tiled(masked).any(1))


def _share(chosen: Array, among: Array) -> float:
    voters = np.count_nonzero(among)
    return float(np.count_nonzero(chosen & among) / voters) if voters >= FEWEST_VOTES else 0.0


def _shrink(image: Array, by: int) -> Array:
    return cv2.resize(image, None, fx=1 / by, fy=1 / by, interpolation=cv2.INTER_AREA)


def _tile_means(image: Array) -> Array:
    return _shrink(image, len(image) // DOWN).ravel()


def _tiled(image: Array) -> Array:
    return image.reshape(DOWN, len(image) // DOWN, ACROSS, -1).swapaxes(1, 2).reshape(TILES, -1)
