"""Simulated cameras for the demo, tests and benchmarks. A frame depends on its seed and time alone."""

import math
from collections.abc import Iterator, Sequence
from enum import StrEnum
from random import Random
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from monitor.demo.scenery import PLACES, Canvas, Colour, Pixels, Point, paint, shaded

COATS = (112, 76, 50), (70, 68, 66), (92, 110, 84), (74, 78, 134), (150, 140, 128), (84, 116, 146)
SLOT = 20.0  # seconds; each path carries at most one walker in each
SUITCASE = 0.56, 0.7, 0.68, 0.87
SPRINT = 2.4  # seconds in which the intruder crosses the picture


class Event(StrEnum):
    INTRUDER = "intruder"  # runs to and fro
    TRESPASSER = "trespasser"  # an ordinary walker, who goes to the far wall and back
    DESERTED = "deserted"  # nobody walks the paths
    VISITOR = "visitor"  # like the trespasser, but on a path
    LEFT_OBJECT = "left_object"
    DUSK = "dusk"  # darkens evenly from start to end, and stays so
    LIGHTS_OFF = "lights_off"
    INFRARED = "infrared"
    RAIN = "rain"
    SNOW = "snow"
    SHADE = "shade"  # of clouds, drifting over
    MOVED = "moved"
    BLUR = "blur"
    COVER = "cover"
    FREEZE = "freeze"


class Staged(NamedTuple):
    event: Event
    start: float
    end: float = math.inf


class Figure(NamedTuple):
    feet: Point
    stride: float  # radians of the walking cycle
    coat: Colour
    lean: float = 0.0


class SimulatedCamera:
    """`place` is one of `PLACES`; `traffic` is the share of the time for which each of its paths is used."""

    def __init__(
        self,
        place: str = "lobby",
        events: Sequence[Staged] = (),
        *,
        seed: int = 0,
        size: tuple[int, int] = (384, 216),
        traffic: float = 0.7,
        noise: float = 2.0,
    ) -> None:
        self._paths, self._events, self._seed, self._traffic = PLACES[place].paths, events, seed, traffic
        random = np.random.default_rng(seed)
        self._empty = paint(PLACES[place], size, random)
        # Each frame takes its noise from another stretch of this, which is far quicker than drawing it.
        grain = random.normal(128, noise, 2 * size[0] * size[1]).round().clip(0, 255)
        self._grain = grain.astype(np.uint8).repeat(3)

    def frame(self, time: float) -> Pixels:
        """BGR pixels, `time` seconds into the simulation."""
        active = {staged.event: staged for staged in self._events if staged.start <= time < staged.end}
        if Event.FREEZE in active and time > active[Event.FREEZE].start:
            return self.frame(active[Event.FREEZE].start)
        random = Random(f"{self._seed} {round(time * 1000)}")
        canvas = Canvas(self._empty.copy())
        figures = [] if Event.DESERTED in active else list(self._walkers(time))
        if Event.LEFT_OBJECT in active:
            draw_suitcase(canvas)
        if Event.INTRUDER in active:
            figures.append(_intruder(time - active[Event.INTRUDER].start))
        for event, down in ((Event.TRESPASSER, 0.53), (Event.VISITOR, 0.72)):
            if visit := active.get(event):
                figures.append(_there_and_back(time - visit.start, visit.end - visit.start, down))
        for figure in sorted(figures, key=lambda figure: figure.feet[1]):
            _draw_figure(canvas, figure)
        pixels = cv2.convertScaleAbs(canvas.pixels, alpha=self._daylight(time))
        for event in filter(active.__contains__, Event):
            pixels = disturb(pixels, event, random, time)
        start = 3 * random.randrange(pixels.size // 3)
        grain = self._grain[start : start + pixels.size].reshape(pixels.shape)
        return np.asarray(cv2.addWeighted(pixels, 1, grain, 1, -128))

    def jpeg(self, time: float) -> bytes:
        return cv2.imencode(".jpg", self.frame(time), [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()

    def _daylight(self, time: float) -> float:
        dusks = (staged for staged in self._events if staged.event is Event.DUSK and time > staged.start)
        return 1 - 0.6 * max((min(1, (time - start) / (end - start)) for _, start, end in dusks), default=0)

    def _walkers(self, time: float) -> Iterator[Figure]:
        for number, path in enumerate(self._paths):
            slot, elapsed = divmod(time + SLOT * number / len(self._paths), SLOT)
            random = Random(f"{self._seed} {number} {slot}")
            duration = random.uniform(13, 17)
            done = (elapsed - random.uniform(0, SLOT - duration)) / duration
            if 0 <= done <= 1 and random.random() * 15 / SLOT < self._traffic:
                (x0, y0), (x1, y1) = path if random.random() < 0.5 else path[::-1]
                feet = x0 + (x1 - x0) * done, y0 + (y1 - y0) * done + random.uniform(-0.02, 0.02)
                yield Figure(feet, elapsed * 5, random.choice(COATS))


def disturb(pixels: NDArray[Any], event: Event, random: Random, time: float = 0) -> Pixels:
    """What an event of the light, the weather or the lens does to a BGR frame, simulated or real."""
    height, width = pixels.shape[:2]
    match event:
        case Event.LIGHTS_OFF:
            pixels = cv2.convertScaleAbs(pixels, alpha=0.35)
        case Event.INFRARED:
            # Plants and cloth turn pale, and the lamp lights the middle only.
            grey = cv2.transform(pixels, np.array([[-0.7, 1.1, 0.3, 40]]))
            beam = cv2.resize(np.outer([8, 12, 15, 14], [9, 15, 17, 15, 9]).astype(np.uint8), (width, height))
            pixels = cv2.cvtColor(cv2.multiply(grey, beam, scale=1 / 230), cv2.COLOR_GRAY2BGR)
        case Event.RAIN:
            drops = Canvas(pixels.copy())
            for x, y in ((random.random(), random.random()) for _ in range(70)):
                drops.line((225, 220, 215), (x, y), (x - 0.006, y + 0.06))
            pixels = cv2.addWeighted(pixels, 0.65, drops.pixels, 0.3, 0)
        case Event.SNOW:
            flakes = Canvas(pixels.copy())
            for x, y, near in np.random.default_rng(0).random((90, 3)):
                place = (x + 0.03 * math.sin(time + 9 * y)) % 1, (y + time * (0.1 + 0.2 * near)) % 1
                flakes.disc((240, 240, 240), place, 0.004 + 0.008 * near)
            pixels = cv2.addWeighted(pixels, 0.25, flakes.pixels, 0.75, 0)
        case Event.SHADE:
            u, v = np.meshgrid(np.linspace(0, 1, 32), np.linspace(0, 1, 18))
            clouds = np.sin(5 * u + 2 * v - 0.45 * time) + np.sin(3 * u - 4 * v - 0.17 * time)
            sun = cv2.resize(np.clip(200 + 150 * clouds, 150, 255).astype(np.uint8), (width, height))
            pixels = cv2.multiply(pixels, cv2.cvtColor(sun, cv2.COLOR_GRAY2BGR), scale=1 / 255)
        case Event.MOVED:
            turn = cv2.getRotationMatrix2D((width * 0.1, height * 0.9), 6, 1.3)
            pixels = cv2.warpAffine(pixels, turn, (width, height), borderMode=cv2.BORDER_REFLECT)
        case Event.BLUR:
            pixels = cv2.blur(pixels, (width // 32, width // 32))
        case Event.COVER:
            pixels = cv2.convertScaleAbs(cv2.blur(pixels, (width // 4, width // 4)), alpha=0.12, beta=8)
    return pixels


def draw_intruder(canvas: Canvas, elapsed: float) -> None:
    _draw_figure(canvas, _intruder(elapsed))


def intruder_box(elapsed: float) -> tuple[float, float, float, float]:
    x, y = _intruder(elapsed).feet
    return x - 0.05, y - _height(y), x + 0.05, y


def _height(down: float) -> float:
    return 0.42 * down - 0.06  # nearer is larger


def _intruder(elapsed: float) -> Figure:
    lap, done = divmod(elapsed / SPRINT, 1)
    heading = -1 if lap % 2 else 1
    return Figure((0.5 + heading * (done - 0.5) * 0.86, 0.83), elapsed * 14, (36, 40, 205), heading * 0.16)


def _there_and_back(elapsed: float, duration: float, down: float) -> Figure:
    return Figure((0.4 - 0.45 * abs(2 * elapsed / duration - 1), down), elapsed * 5, COATS[3])


def draw_suitcase(canvas: Canvas) -> None:
    canvas.line((30, 30, 30), (0.6, 0.68), (0.64, 0.68), 0.016)
    canvas.box((20, 120, 240), *SUITCASE)
    for strap in (0.585, 0.655):
        canvas.line((30, 40, 60), (strap, 0.7), (strap, 0.87), 0.012)


def _draw_figure(canvas: Canvas, figure: Figure) -> None:
    x, y = figure.feet
    tall = _height(y)
    swing = math.sin(figure.stride) * (0.13 + abs(figure.lean))

    def at(right: float, up: float) -> Point:
        return x + (right + figure.lean * up) * tall * 9 / 16, y - up * tall

    for side in (-1, 1):
        canvas.line((58 + 8 * side, 48 + 6 * side, 44), at(0, 0.48), at(side * swing, 0.03), tall * 0.075)
    canvas.line(shaded(figure.coat, 0.7), at(0, 0.76), at(swing, 0.47), tall * 0.05)
    canvas.line(figure.coat, at(0, 0.73), at(0, 0.52), tall * 0.18)
    canvas.line(shaded(figure.coat, 0.82), at(0, 0.76), at(-swing, 0.47), tall * 0.05)
    canvas.disc((40, 48, 62), at(0, 0.93), tall * 0.07)
    canvas.disc((134, 162, 204), at(0, 0.9), tall * 0.058)
