"""Ten days of a learning camera, which is upset at random, with an intruder during and after each upset.

python -m benchmarks.camera_soak [SCENE:BUDGET ...] [--days 10] [--idle-interval 20] [--seed 0]

A scene is a simulated place, or real footage played to and fro. Upsets, intruders and dusk are simulated.
Around each upset the scene is busy, at five frames a second. In between it is deserted, and sends a frame
each `--idle-interval` seconds, since ten days at the full rate take many hours.
"""

import argparse
import math
from collections import Counter
from functools import lru_cache
from random import Random

import cv2
import numpy as np

from benchmarks.video_data import VIDEO, frames, jpeg
from monitor.demo.scenery import PLACES, Canvas
from monitor.demo.simulated_cameras import (
    SUITCASE,
    Event,
    SimulatedCamera,
    disturb,
    draw_intruder,
    draw_suitcase,
    intruder_box,
)
from monitor.model.alerts import Kind, Severity
from monitor.processors.cameras.job import limit_threads
from pipelines.calibration import DAY
from pipelines.video.observation import gap
from tests.monitor.processors.cameras.rig import EPOCH, Rig

FPS, LEARN_FOR, ACCEPT_AFTER, VISIT, UPSET_EVERY = 5, 300, 1800, 4, 3 * 3600
LASTING = Event.LEFT_OBJECT, Event.LIGHTS_OFF, Event.INFRARED, Event.MOVED  # at times, for over half an hour
FAULTS = Event.COVER, Event.BLUR, Event.FREEZE  # in which nothing can be seen
WEATHER = Event.RAIN, Event.SNOW, Event.SHADE
UPSETS = *LASTING, *WEATHER, *FAULTS, "stalls", "flashes", "damaged frames", "restart", "normal and undo"
COLUMNS = "intruders", "caught", "false"


class Scene:
    def __init__(self, name: str, seed: int) -> None:
        self.upset, self.since, self.intruder_since = None, 0.0, None
        self._random, self._last = Random(seed), b""
        self._idle = lru_cache(64)(self._deserted)
        if name in PLACES:
            self._busy = SimulatedCamera(name, seed=seed, traffic=0.3).frame
            self._empty = SimulatedCamera(name, seed=seed, traffic=0, noise=0).frame(0)
        else:
            paths = sorted((VIDEO / "scenes" / name / "normal").iterdir())
            clip = [frame for path in paths for frame in frames(path)]
            loop = clip + clip[-2:0:-1]
            self._busy = lambda time: loop[round(time * FPS) % len(loop)]
            self._empty = np.median(clip, 0).astype(np.uint8)

    def jpeg(self, time: float) -> bytes:
        if not (self.upset is Event.FREEZE or (self.upset == "stalls" and (time - self.since) % 11 < 2)):
            self._last = jpeg(self._shown(self._busy(time), time, _daylight(time)))
        return self._last

    def idle_jpeg(self, time: float, number: int) -> bytes:
        self._last = self._idle(self.upset, _daylight(time), number % 4)
        return self._last

    def _deserted(self, upset, daylight: float, number: int) -> bytes:
        noise = np.random.default_rng(number).normal(0, 2, self._empty.shape)
        return jpeg(cv2.add(self._shown(self._empty, 0, daylight), noise, dtype=cv2.CV_8U))

    def _shown(self, pixels: np.ndarray, time: float, daylight: float) -> np.ndarray:
        canvas, is_brief = Canvas(pixels.copy()), (time - self.since) % 9 < 0.3
        if self.upset is Event.LEFT_OBJECT:
            draw_suitcase(canvas)
        if self.intruder_since is not None:
            draw_intruder(canvas, time - self.intruder_since)
        if self.upset == "damaged frames" and is_brief:  # a decoder smears the last sound row downwards
            row = self._random.randrange(len(pixels) // 4, 3 * len(pixels) // 4)
            canvas.pixels[row:] = canvas.pixels[row]
        light = daylight * (2.5 if self.upset == "flashes" and is_brief else 1)
        return disturb(cv2.convertScaleAbs(canvas.pixels, alpha=light), self.upset, self._random, time)


def _daylight(time: float) -> float:
    """It begins at noon. Dusk takes an hour, and leaves half of the light."""
    return round(0.75 + 0.25 * min(max(8 * math.cos(2 * math.pi * time / DAY), -1), 1), 3)


class Soak:
    """`counts` are by (column, upset)."""

    def __init__(self, name: str, rig: Rig, seed: int = 0, idle_interval: float = 20) -> None:
        self.counts, self.busy_seconds = Counter(), 0
        self._name, self._rig, self._interval = name, rig, idle_interval
        self._scene, self._random, self._upset = Scene(name, seed), Random(seed), "none"
        self._is_suitcase_news = False

    def run(self, seconds: float, upset_every: float = UPSET_EVERY) -> None:
        end, waiting = self._rig.now + seconds, []
        while self._rig.reports.get(self._name, {}).get("state") != "watching":
            self.calm(10)
        while self._rig.now < end:
            waiting = waiting or self._random.sample(UPSETS, len(UPSETS))
            self.idle(min(self._random.uniform(0, 2 * upset_every), end - self._rig.now))
            self.calm(8)
            self.upset(waiting.pop())

    def upset(self, upset) -> None:
        rig, scene, random = self._rig, self._scene, self._random
        scene.upset, scene.since, self._upset = upset, rig.now, upset
        self._is_suitcase_news = upset is Event.LEFT_OBJECT
        if upset == "restart":
            rig.restart()
        self.calm(random.randint(8, 16))
        if upset in LASTING and random.random() < 0.5:
            self.idle(random.uniform(60, 2700))
            self.calm(8)
        raised = [] if upset in FAULTS else self._visit()
        self.calm(4)
        for undone in (False, True) if upset == "normal and undo" and raised else ():
            rig.order("normal", self._name, raised[0], undone)
            self.calm(4)
        scene.upset = None
        self._is_suitcase_news = (
            upset is Event.LEFT_OBJECT and rig.now - scene.since > ACCEPT_AFTER
        )  # it has gone
        self.calm(random.randint(6, 12))
        self._visit()
        self.calm(5)

    def calm(self, seconds: int) -> None:
        self._count_false(self._play(seconds))

    def idle(self, seconds: float) -> None:
        rig, known = self._rig, len(self._rig.alerts)
        for _ in range(round(seconds / 60)):
            times = np.arange(rig.now, rig.now + 60, self._interval).tolist()
            rig.feed(
                (self._name, EPOCH + t, self._scene.idle_jpeg(t, round(t / self._interval))) for t in times
            )
            rig.now += 60
            rig.tick(self._interval)
        self._count_false(self._outliers(known))

    def _play(self, seconds: int) -> list:
        known = len(self._rig.alerts)
        self._rig.play(seconds, **{self._name: self._scene})
        self.busy_seconds += seconds
        return self._outliers(known)

    def _outliers(self, known: int) -> list:
        self._rig.results.clear()
        return [x for x in self._rig.alerts[known:] if x.type == Kind.CAMERA_OUTLIER and not x.data.reason]

    def _visit(self) -> list:
        """Gives the warnings whose box is on the intruder. All but one of the outliers are false."""
        self._scene.intruder_since = began = self._rig.now
        raised = self._play(VISIT)
        self._scene.intruder_since = None
        reach = 0.25 if self._scene.upset is Event.MOVED else 0.1  # the view displaces him
        own = [
            each
            for each in raised
            if gap(each.data.box, intruder_box(each.data.started.timestamp() - EPOCH - began)) < reach
            and each.data.severity is Severity.WARNING
        ]
        self.counts.update({("intruders", self._upset): 1, ("caught", self._upset): int(bool(own))})
        self._count_false([each for each in raised if each not in own[:1]])
        return own

    def _count_false(self, outliers: list) -> None:
        for each in outliers:
            if self._is_suitcase_news and gap(each.data.box, SUITCASE) < 0:
                self._is_suitcase_news = False
            else:
                self.counts["false", self._upset] += 1


def totals(counts: Counter) -> list[int]:
    return [sum(count for (column, _), count in counts.items() if column == name) for name in COLUMNS]


def main() -> None:
    limit_threads()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", default=["lobby:1", "pavement:1", "road:1", "road:10"])
    parser.add_argument("--days", type=float, default=10)
    parser.add_argument("--idle-interval", type=float, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options, total = parser.parse_args(), Counter()
    print("| Scene | Budget a day | Busy minutes | Intruders | Caught | False outliers | Last threshold |")
    print("|---" * 7 + "|")
    for name, budget in (each.split(":") for each in options.scenes):
        rig = Rig(learn_for=LEARN_FOR, false_alerts_per_day=float(budget))
        soak = Soak(name, rig, options.seed, options.idle_interval)
        soak.run(options.days * DAY)
        total.update(soak.counts)
        row = name, budget, soak.busy_seconds // 60, *totals(soak.counts), rig.reports[name]["threshold"]
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print("\n| During or after | Intruders | Caught | False outliers |\n|---|---|---|---|")
    for upset in UPSETS:
        print(f"| {upset} | {' | '.join(str(total[column, upset]) for column in COLUMNS)} |")


if __name__ == "__main__":
    main()
