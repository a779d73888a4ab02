"""From a sample to a calibrated model. Runs on the CPU, in any thread, without a detector."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Generator, Tensor

from pipelines.calibration import Calibration
from pipelines.errors import BadInput
from pipelines.video.baseline import backgrounds
from pipelines.video.cell_forests import look_distances, look_heat, motion_distances, motion_heat
from pipelines.video.fitting import REPLAY_ROWS, Fitter, appearances, velocities
from pipelines.video.grid import LOOK
from pipelines.video.kinds import Kinds, learn_kinds
from pipelines.video.mask import visible
from pipelines.video.model import PERSISTENCE, CameraModel, ReplayRows
from pipelines.video.sample import SEGMENT, Sample, Segment
from pipelines.video.screening import ordinary

FOLDS = 3
LONGEST_RUN = 20.0  # seconds, so that a scene that lasts a minute reaches every fold
# For motion, the look now and the steady look: the share of normal footage that scores 0,
# and the least distance from there to 1.
ZEROES = 0.2, 0.9, 0.9
LEAST_UNITS = 4.0, 3.5, 8.5
MOTION_MARGIN = 4.0  # times a busy segment's distance: a few oddities must not stretch the scale further
OTHER_TRAFFIC = 2.0  # times the usual speed, as when a camera was first learned by night
STEADY_MARGIN = 1.5  # pauses are too few for a tail to be drawn through; this times the oddest is alarming


class HeldOut(NamedTuple):
    """A segment's worst cell, under forests that never saw the segment."""

    motion: Tensor  # one for each of its velocities
    now: Tensor
    steady: Tensor


@torch.no_grad()
def train(sample: Sample, seed: int = 0, previous: CameraModel | None = None) -> CameraModel:
    """The same sample and seed give the same model. `previous` is the one that it is to replace."""
    sample = sample.snapshot()
    watched = torch.from_numpy(visible(sample.cover))
    segments = [segment for segment in sample.segments if segment.seconds >= SEGMENT / 2]
    if len(segments) < FOLDS:
        raise BadInput(
            f"the footage is too short to learn from: it takes {FOLDS * SEGMENT:.0f} seconds or more"
        )
    if not watched.any():
        raise BadInput("the mask leaves nothing of the picture to watch")
    segments = ordinary(segments, watched)
    steady = appearances(segments)[:, 1]
    known = backgrounds(
        steady,
        torch.tensor([segment.seen for segment in segments]),
        sample.ancestor.look.backgrounds if sample.ancestor else steady[:0, :, :LOOK],
    )
    fitter = Fitter(watched, known, sample.ancestor, Generator().manual_seed(seed))

    held_out = _cross_validate(segments, fitter)
    scales = _scales(segments, held_out, sample.ancestor)
    (motion, moves), (look, looks) = fitter.motion(segments), fitter.look(segments)
    # A sample gathers the rarest moments, so each training would find a wider scale, and see less.
    if previous and motion.speed.mean() < OTHER_TRAFFIC * previous.motion.speed.mean():
        scales[0, 1].clamp_max_(previous.motion.scale[1])
    calibration = _calibration(segments, [_scores(distances, scales) for distances in held_out])
    saw_motion = 10 * sum(len(segment.times) > 0 for segment in segments) >= len(segments)
    knows_motion = saw_motion or (sample.ancestor and sample.ancestor.knows_motion)
    kinds = _kinds(sample, previous.kinds if previous else None, fitter.random)
    return CameraModel(
        motion._replace(scale=scales[0]),
        look._replace(scale=scales[1:]),
        ReplayRows(*(rows[:REPLAY_ROWS].clone() for rows in (moves if knows_motion else moves[:0], *looks))),
        sample.cover,
        calibration,
        sample.backbone,
        kinds,
    )


def _kinds(sample: Sample, previous: Kinds | None, random: Generator) -> Kinds | None:
    earlier = sample.ancestor.kinds if sample.ancestor else None
    if not sample.deep.surveys:
        return earlier or previous
    folds = _folds([kept.start for kept in sample.deep.looks])
    return learn_kinds(sample.deep, folds, earlier, previous, sample.transformer, random)


def _folds(starts: Sequence[float]) -> list[int]:
    """Folds take turns in runs of time: neighbours are too alike to test each other."""
    run = min((starts[-1] - starts[0]) / (4 * FOLDS), LONGEST_RUN) or 1
    return list(np.unique(np.floor_divide(starts, run), return_inverse=True)[1] % FOLDS)


def _cross_validate(segments: Sequence[Segment], fitter: Fitter) -> list[HeldOut]:
    folds = dict(zip(segments, _folds([segment.start for segment in segments]), strict=True))
    rests = [[segment for segment in segments if folds[segment] != fold] for fold in range(FOLDS)]
    fits = [(fitter.motion(rest)[0], fitter.look(rest)[0]) for rest in rests]

    def judge(segment: Segment) -> HeldOut:
        motion, look = fits[folds[segment]]
        moves = motion_distances(motion, velocities([segment]))[1:, fitter.watched]
        looks = look_distances(look, appearances([segment]), fitter.watched)[..., fitter.watched]
        return HeldOut(moves.amax(1), *looks.amax(2).T)

    return [judge(segment) for segment in segments]


def _scales(segments: Sequence[Segment], held_out: Sequence[HeldOut], ancestor: CameraModel | None) -> Tensor:
    """Weighs the three forests by the camera's own footage: each reaches 1 about once a day."""
    ends = torch.zeros(len(ZEROES), 2)
    for forest, distances in enumerate(zip(*held_out, strict=True)):
        if len(pooled := torch.cat(distances)):
            ends[forest, 0] = pooled.quantile(ZEROES[forest])
            ends[forest, 1] = _calibration(segments, distances).thresholds([1.0], PERSISTENCE)[0]
    if tops := [distances.motion.max().item() for distances in held_out if len(distances.motion)]:
        ends[0, 1].clamp_max_(MOTION_MARGIN * float(np.quantile(tops, 0.8)))
    ends[2, 1].clamp_max_(STEADY_MARGIN * max(distances.steady.item() for distances in held_out))
    if ancestor:
        ends = ends.maximum(torch.cat([ancestor.motion.scale[None], ancestor.look.scale]).cumsum(1))
    return torch.stack([ends[:, 0], (ends[:, 1] - ends[:, 0]).maximum(torch.tensor(LEAST_UNITS))], 1)


def _scores(distances: HeldOut, scales: Tensor) -> Tensor:
    motion = motion_heat(distances.motion, scales[0])
    look = look_heat(torch.stack(distances[1:]), scales[1:]).clamp_min(0)
    return motion.maximum(look) if len(motion) else look


def _calibration(segments: Sequence[Segment], scores: Sequence[Tensor]) -> Calibration:
    scored = [
        (segment, series.numpy()) for segment, series in zip(segments, scores, strict=True) if len(series)
    ]
    stretches = (np.column_stack([m.times if len(s) > 1 else np.zeros_like(s), s]) for m, s in scored)
    return Calibration(tuple(stretches), sum(segment.seconds for segment, _ in scored))
