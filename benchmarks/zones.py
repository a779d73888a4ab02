"""Armed zones on real scenes: `python -m benchmarks.zones [WORD ...]` runs the cases whose names have a word.

Each case goes through the daemon's own processor twice: on a camera that is still learning, and on one that
has learned the scene. Rain, snow, shade, lamps, headlights and insects are simulated on the real frames.
"""

import math
import sys
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import cache
from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.video_data import VIDEO, frames, jpeg
from monitor.config.root import Config
from monitor.demo.simulated_cameras import Event, disturb
from monitor.engine.processor import Shard
from monitor.model.alerts import Alert, Kind
from monitor.model.topics import Record
from monitor.processors.cameras.job import limit_threads
from monitor.processors.cameras.namer import Namer
from monitor.processors.cameras.processor import CameraProcessor
from monitor.sources.video.footage import END

FPS = 5
NIGHT, DAY = (datetime(2030, 1, 7, hour, tzinfo=UTC).timestamp() for hour in (3, 14))
WHOLE = [[0, 0], [1, 0], [1, 1], [0, 1]]
Effect = Callable[[np.ndarray, float], np.ndarray]


class Case(NamedTuple):
    scene: str
    clip: str
    seconds: tuple[float, float] = 0, math.inf
    entries: tuple[float, ...] = ()  # when somebody first shows; model-labelled
    effect: Effect = lambda frame, time: frame
    area: list[list[float]] = WHOLE
    step: int = 1  # takes every such frame


def weather(event: Event) -> Effect:
    """It sets in after the first frames, which is harder than having been there all along."""
    return lambda frame, time: disturb(frame, event, Random(time), time) if time >= 3 else frame


def lamp(at: float) -> Effect:
    """A dim scene, until a lamp on one side comes on."""

    def lit(frame: np.ndarray, time: float) -> np.ndarray:
        light = np.linspace(1.1, 0.7, frame.shape[1])[:, None] * (0.8, 0.95, 1) if time >= at else 0.25
        return (frame * light).clip(0, 255).astype(np.uint8)

    return lit


def headlights(frame: np.ndarray, time: float) -> np.ndarray:
    """A dim scene, which a beam crosses every six seconds."""
    y, x = np.meshgrid(*(np.linspace(0, 1, side) for side in frame.shape[:2]), indexing="ij")
    beam = np.exp(-((((x + 1 - time % 6 / 2) / 0.15) ** 2 + ((y - 0.55) / 0.25) ** 2) ** 2))
    return (frame * (0.3 + beam[..., None])).clip(0, 255).astype(np.uint8)


def insects(frame: np.ndarray, time: float) -> np.ndarray:
    """Bright and out of focus, near the lens; each darts about for two seconds."""
    height, width = frame.shape[:2]
    glow = np.zeros((height, width), np.float32)
    if time % 4 >= 2:
        x, y = np.random.default_rng(int(time // 4)).uniform(0.3, 0.7, 2)
        ends = [(x + 0.3 * math.sin(5 * at), y + 0.25 * math.sin(7 * at)) for at in (time, time + 0.04)]
        cv2.line(glow, *((int(u * width), int(v * height)) for u, v in ends), 0.8, height // 25)
    glow = cv2.GaussianBlur(glow, (0, 0), height / 100)[..., None]
    return (frame * (1 - glow) + 255 * glow).astype(np.uint8)


VISITORS, OFFICE = (
    Case("visitors", "test", entries=(4.2, 22.0, 53.4)),
    Case("office", "test", (0, 25), (5.0,)),
)
EMPTY = {"river": Case("river", "normal"), "office": Case("office", "normal")}
CASES = {
    **{f"empty {name}": case for name, case in EMPTY.items()},
    "empty river, before the canoe": Case("river", "test", (0, 8.6)),
    "empty shake 1": Case("shake", "normal", (23.4, 28.6)),
    "empty shake 2": Case("shake", "test", (0, 6.8)),
    "empty tree, its crown": Case("tree", "test", area=[[0, 0], [1, 0], [1, 0.5], [0, 0.5]]),
    **{
        f"{event} on {name}": case._replace(effect=weather(event))
        for event in (Event.RAIN, Event.SNOW, Event.SHADE)
        for name, case in EMPTY.items()
    },
    "headlights on office": EMPTY["office"]._replace(effect=headlights),
    "insects on office": EMPTY["office"]._replace(effect=insects),
    "lamp on office": EMPTY["office"]._replace(effect=lamp(8)),
    "people in visitors 1": Case("visitors", "normal", entries=(5.6, 22.8, 50.0)),
    "people in visitors 2": VISITORS,
    "people in visitors, a frame in 5 s": VISITORS._replace(step=25),
    "people in office": OFFICE,
    "people in office, in snow": OFFICE._replace(effect=weather(Event.SNOW)),
    "people in office, switching a lamp on": OFFICE._replace(effect=lamp(5.6)),
    "people in a canoe": Case("river", "test", entries=(9.0,)),
}


@cache
def footage(scene: str, clip: str) -> list[np.ndarray]:
    return list(frames(VIDEO / "scenes" / scene / clip / "1.mp4"))


def played(case: Case) -> list[tuple[float, bytes]]:
    timed = [(index / FPS, frame) for index, frame in enumerate(footage(case.scene, case.clip))][:: case.step]
    start, end = case.seconds
    return [(time, jpeg(case.effect(frame, time))) for time, frame in timed if start <= time < end]


def configured(area: list[list[float]], learn_for: float, **video: object) -> Config:
    zones = {"all": {"area": area, "armed": "daily 22:00-06:00 UTC"}}
    return Config(video={"zones": zones, "learn_for": learn_for, "object_model": None} | video)


def replay(
    processor: CameraProcessor, state: dict, clip: Iterable[tuple[float, bytes]], start: float
) -> tuple[list[Alert], dict]:
    """The intrusions that fire on a camera with this stored state, and its state afterwards."""
    processor.adopt(shard := Shard(), state)
    records = [Record(0, 0, b"camera", data, start + time, True) for time, data in clip]
    for record in (*records, records[-1]._replace(value=END)):
        processor.observe([(shard, record, processor.parse(record))])
    stored = state | {name: value for name, value in processor.changes(shard).items() if value}
    processor.release(shard)
    events = shard.incidents.take_events()
    return [each for each in events if each.type is Kind.CAMERA_INTRUSION and not each.data.reason], stored


@cache
def learned(processor: CameraProcessor, scene: str) -> dict:
    """From its normal clip, by day."""
    clip = played(Case(scene, "normal"))
    processor.configure(configured(WHOLE, 0.7 * clip[-1][0]))
    for plays in (1, 3):  # few frames of a shaking camera are fit to learn from
        looped = [(time + play * len(clip) / FPS, data) for play in range(plays) for time, data in clip]
        if "model/camera" in (state := replay(processor, {}, looped, DAY - 86400)[1]):
            return state
    raise AssertionError(f"{scene} was not learned")


def grade(case: Case, alerts: list[Alert]) -> str:
    times = [alert.time.timestamp() - NIGHT for alert in alerts]
    if not case.entries:
        return f"{len(times)} false" + "".join(f", {time:.1f} s" for time in times)
    stays = zip(case.entries, (*case.entries[1:], math.inf), strict=True)
    delays = [
        min((t - start for t in times if start - 1 <= t < end - 1), default=None) for start, end in stays
    ]
    caught = [delay for delay in delays if delay is not None]
    repeats = f", {len(times) - len(caught)} more" if len(times) > len(caught) else ""
    return f"{len(caught)} of {len(delays)}, within {max(caught, default=0):.1f} s{repeats}"


def by_night_and_by_day() -> None:
    config = configured(WHOLE, 300, object_model=Config().video.object_model)
    processor = CameraProcessor(config, inline=True, namer=Namer.of(config.video))
    for start in (DAY, NIGHT):  # the object detector loads meanwhile
        alerts = replay(processor, {}, played(VISITORS), start)[0]
        print(f"\nvisitors from {datetime.fromtimestamp(start, UTC):%H:%M}: {len(alerts)} intrusions")
        print(*(f"{alert.time:%H:%M:%S} {alert.data.summary}" for alert in alerts), sep="\n")


def main(words: list[str]) -> None:
    limit_threads()
    processor = CameraProcessor(configured(WHOLE, 300), inline=True)
    print("| Case | Seconds | Learning | Learned |\n|---|---|---|---|")
    for name, case in CASES.items():
        if not words or any(word in name for word in words):
            clip, states = played(case), ({}, learned(processor, case.scene))
            processor.configure(configured(case.area, 300))
            grades = [grade(case, replay(processor, state, clip, NIGHT)[0]) for state in states]
            print(f"| {name} | {clip[-1][0] - clip[0][0]:.0f} | {' | '.join(grades)} |", flush=True)
    if not words or "names" in words:
        by_night_and_by_day()


if __name__ == "__main__":
    main(sys.argv[1:])
