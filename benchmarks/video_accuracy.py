"""The frame detector's accuracy on UCSD Ped2, on the highway clip, and on long simulated streams.

python -m benchmarks.video_accuracy [ped2] [highway] [quiet] [anomalib]
"""

import sys
from collections.abc import Iterator
from itertools import chain

import cv2
import numpy as np
from scipy import ndimage

from benchmarks.video_data import (
    VIDEO,
    area_under_curve,
    as_sent,
    ask_anomalib,
    firing,
    frames,
    incidents,
    jpeg,
    observe,
    ped2,
    ped2_labels,
    sampled,
)
from monitor.demo.simulated_cameras import SimulatedCamera
from monitor.processors.cameras.job import limit_threads
from pipelines.calibration import DAY
from pipelines.video.detector import Detector
from pipelines.video.picture import decode
from pipelines.video.stream import Stream
from pipelines.video.training import train

GRACE = 30  # frames that an incident may take to resolve
QUIET_MINUTES, BUDGETS = 30, (1, 100, 1000)


def auc(scores) -> float:
    """Over the frames of all test clips at once, with no rescaling per clip."""
    return area_under_curve(scores, np.concatenate(ped2_labels()))


def overlap(box, marked: np.ndarray) -> float:
    """The share of the box that is marked."""
    if box is None:
        return 0.0
    left, top, right, bottom = np.rint(np.multiply(box, np.tile(marked.shape[::-1], 2))).astype(int)
    return marked[top:bottom, left:right].mean()


def boxed(mask: np.ndarray) -> np.ndarray:
    filled = mask.copy()
    for extent in ndimage.find_objects(ndimage.label(mask)[0]):
        filled[extent] = True
    return filled


def ped2_figures(clips, level) -> list[float]:
    """AUC, events caught, share of normal frames firing, and share of firing frames located."""
    caught, wrong, located = 0, [], []
    masks = np.load(VIDEO / "ped2" / "masks.npz")
    for path, seen, odd in zip(ped2("test"), clips, ped2_labels(), strict=True):
        states, event, truth = firing(seen, level), np.flatnonzero(odd), masks[path.stem]
        caught += states[odd].any()
        wrong += [*states[: event[0]], *states[event[-1] + 1 + GRACE :]]
        located += [overlap(seen[n].box, boxed(truth[n])) >= 0.2 for n in np.flatnonzero(states & odd)]
    return [auc(x.score for x in chain(*clips)), caught, np.mean(wrong), np.mean(located)]


def bare_flow(pictures) -> Iterator[float]:
    """The highest mean speed in a cell, by OpenCV's DIS flow where pixels changed. Nothing is learned."""
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    flow.setFinestScale(0)
    for index, now in enumerate(pictures):
        before = pictures[max(index - 2, 0)].grey
        changed = np.float32(cv2.absdiff(now.grey, before) > 8)
        speeds = np.linalg.norm(flow.calc(now.grey, before, None), axis=2)
        yield (cv2.blur(speeds * changed, (16, 16)) / cv2.blur(changed, (16, 16)).clip(0.2)).max()


def show_ped2(detector: Detector) -> None:
    sample = sampled(*(observe(detector, Stream(), as_sent(path), 10) for path in ped2("normal")))
    tests = list(map(as_sent, ped2("test")))
    rows = {}
    for seed in range(3):
        model = train(sample, seed)
        clips = [observe(detector, Stream(model=model), clip, 10) for clip in tests]
        rows[f"oddwatch, seed {seed}"] = ped2_figures(clips, model.level(1))
    rows["oddwatch, mean"] = np.mean(list(rows.values()), 0)
    print("| Ped2 | Frame AUC | Events of 12 | Normal frames firing | Located |\n|---|---|---|---|---|")
    for name, (area, caught, wrong, located) in rows.items():
        print(f"| {name} | {area:.4f} | {caught:.3g} | {wrong:.1%} | {located:.1%} |")
    print(f"| Bare optical flow | {auc(chain(*map(bare_flow, tests))):.3f} | | | |")


def show_anomalib(_: Detector) -> None:
    normal, test = ([jpeg(x, 95) for path in ped2(part) for x in frames(path)] for part in ("normal", "test"))
    print("| Ped2 | Frame AUC |\n|---|---|")
    for name, scores in ask_anomalib("scores", normal[::40], test).items():
        print(f"| anomalib {name} | {auc(scores):.3f} |")


def with_object(clip, seed: int) -> tuple[list[np.ndarray], np.ndarray]:
    """A plain, chequered or smoothly coloured patch of 2% of the picture fades in, and stays."""
    random, marked = np.random.default_rng(seed), np.zeros(clip[0].shape[:2], bool)
    top, left = random.integers(0, np.subtract(marked.shape, (35, 44)))
    place, side = np.s_[top : top + 35, left : left + 44], (1, 4, 3)[seed % 3]
    colours = random.integers(0, 256, (side, side, 3), np.uint8)
    patch = cv2.resize(colours, (44, 35), interpolation=cv2.INTER_NEAREST if side == 4 else cv2.INTER_LINEAR)
    marked[place], clip = True, [frame.copy() for frame in clip]
    for index, frame in enumerate(clip):
        frame[place] = frame[place] + min(index / 50, 1) * (patch - frame[place].astype(float))
    return clip, marked


def objects_found(detector: Detector, model, rest, placements: int) -> int:
    found = 0
    for seed in range(placements):
        clip, marked = with_object(rest[seed * 12 :][:300], seed)
        seen = observe(detector, Stream(model=model), clip[::5], 5)
        found += firing(seen, model.level(1))[-1] and overlap(seen[-1].box, marked) >= 0.2
    return found


def disturbances(rest) -> dict:
    """Each as (frames, their rate)."""
    noise = np.random.default_rng(0).standard_normal
    return {
        "As it is": (rest, 25),
        "Dimmed slowly by 40%": (
            (cv2.convertScaleAbs(x, alpha=1 - 0.4 * n / len(rest)) for n, x in enumerate(rest)),
            25,
        ),
        "Noise of 8 grey levels": (
            (cv2.add(x, 8 * noise(x.shape, np.float32), dtype=cv2.CV_8U) for x in rest),
            25,
        ),
        "JPEG quality 50": ((decode(jpeg(x, 50)) for x in rest), 25),
        "Half the frame rate": (rest[::2], 12.5),
        "One frame a second": (rest[::25], 1),
    }


def show_highway(detector: Detector) -> None:
    clip = list(frames(VIDEO / "highway" / "highway.mp4"))
    model, rest = train(sampled(observe(detector, Stream(), clip[:1000], 25))), clip[1000:]
    print("| Highway | Incidents | Highest score, over the threshold |\n|---|---|---|")
    for name, (disturbed, fps) in disturbances(rest).items():
        seen, level = observe(detector, Stream(model=model), disturbed, fps), model.level(1)
        print(f"| {name} | {incidents(seen, level)} | {max(x.score for x in seen) / level.threshold:.2f} |")
    found = objects_found(detector, model, rest, 30)
    print(f"\nA still object is caught and boxed in {found} of 30 placements.")


def show_quiet(detector: Detector) -> None:
    counts, places = (
        np.zeros(len(BUDGETS), int),
        {"lobby": 0.7, "yard": 0.3, "car-park": 1.0, "corridor": 0.0},
    )
    for seed, (place, traffic) in enumerate(places.items()):
        camera = SimulatedCamera(place, seed=seed, size=(320, 180), traffic=traffic)
        clip = (camera.frame(index / 3) for index in range(10**9))
        model = train(sampled(observe(detector, Stream(), (next(clip) for _ in range(900)), 3)))
        seen = observe(detector, Stream(model=model), (next(clip) for _ in range(180 * QUIET_MINUTES)), 3)
        counts += [incidents(seen, model.level(budget)) for budget in BUDGETS]
    days = len(places) * QUIET_MINUTES * 60 / DAY
    print(f"| False alerts a day | Allowed in {24 * days:.0f} simulated hours | Raised |\n|---|---|---|")
    for budget, count in zip(BUDGETS, counts, strict=True):
        print(f"| {budget} | {budget * days:.2g} | {count} |")


if __name__ == "__main__":
    limit_threads()
    parts = {"ped2": show_ped2, "highway": show_highway, "quiet": show_quiet, "anomalib": show_anomalib}
    for part in sys.argv[1:] or parts:
        parts[part](Detector())
        print(flush=True)
