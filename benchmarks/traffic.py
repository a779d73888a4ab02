"""Simulated records with staged incidents, for the benchmarks of the daemon."""

import re
from collections import defaultdict
from datetime import datetime
from pathlib import Path
from random import Random

import orjson

from monitor.demo import simulated_disks as disks
from monitor.demo.simulated_cameras import Event, SimulatedCamera, Staged
from monitor.model.topics import Message, Topic
from monitor.sources.disks import poller
from monitor.sources.video.footage import END
from pipelines.disks.attributes import DAY
from tests.harness import oddwatch

FPS = 5
LESSON = 120  # seconds
VISIT_EVERY, VISIT = 20, 6
SAME_INCIDENT_WITHIN = 3  # seconds: a successor needs a moment of footage before it sees motion again


def train_model(folder: Path) -> Path:
    """Of the yard, which every camera here shows."""
    frames, model, camera = folder / "lesson", folder / "yard.safetensors", SimulatedCamera("yard")
    frames.mkdir(parents=True)
    for step in range(LESSON * FPS):
        (frames / f"{step}.jpg").write_bytes(camera.jpeg(step / FPS))
    oddwatch("train", "video", "--fps", FPS, "--out", model, frames)
    return model


def visit_starts(seconds: int) -> range:
    return range(8, seconds - 2 * VISIT, VISIT_EVERY)


def footage(seconds: int, visits: bool = True) -> list[bytes]:
    starts = [LESSON + start for start in visit_starts(seconds) if visits]
    camera = SimulatedCamera("yard", [Staged(Event.INTRUDER, start, start + VISIT) for start in starts])
    return [camera.jpeg(LESSON + step / FPS) for step in range(seconds * FPS)]


def frame_rounds(cameras: int, seconds: int, start: float, visits: bool = True) -> list[list[Message]]:
    """Each round holds a frame of every camera. The last one ends the replay."""
    names = [f"camera-{number}".encode() for number in range(cameras)]
    return [
        [Message(Topic.FRAMES, name, jpeg, start + step / FPS, replay=True) for name in names]
        for step, jpeg in enumerate([*footage(seconds, visits), END])
    ]


def readings(fleet: disks.SimulatedFleet, elapsed: float) -> list[Message]:
    return list(map(poller.message, fleet.readings(elapsed)))


def reading_rounds(size: int, days: int) -> list[list[Message]]:
    """Every other day one more disk degrades or fails for a while, and is well again by the end."""
    staged = [
        disks.Staged(
            [disks.Fault.DEGRADING, disks.Fault.FAILING][number % 2], [number], day * DAY, (day + 3) * DAY
        )
        for number, day in enumerate(range(12, days - 45, 2))
    ]
    fleet = disks.SimulatedFleet(size, staged)
    return [readings(fleet, day * DAY) for day in range(days)]


def compare(calm: list[dict], disturbed: list[dict]) -> dict[str, int]:
    """Matches the sources' incidents by source, kind and time. `fleet.behind` and its like are left out."""
    expected, found = _starts(calm), _starts(disturbed)
    missing = extra = 0
    for key in expected.keys() | found.keys():
        unmatched = list(found[key])
        for start in expected[key]:
            near = [other for other in unmatched if abs(other - start) <= SAME_INCIDENT_WITHIN]
            if near:
                unmatched.remove(near[0])
            else:
                missing += 1
        extra += len(unmatched)
    contents = {orjson.dumps(event) for event in disturbed}
    ids = {event["id"] for event in disturbed}
    return {
        "incidents": sum(map(len, expected.values())),
        "missing": missing,
        "doubled": extra,
        "left open": len(_open(disturbed) - _open(calm)),
        "repeats": len(disturbed) - len(ids),
        "repeats that differ": len(contents) - len(ids),
    }


def _of_sources(events: list[dict]) -> list[dict]:
    return [event for event in events if not event["type"].startswith("oddwatch.fleet.")]


def _starts(events: list[dict]) -> dict[tuple[str, str], list[float]]:
    starts = defaultdict(list)
    for event in {event["data"]["incident"]: event for event in _of_sources(events)}.values():
        starts[event["type"], event["subject"]].append(
            datetime.fromisoformat(event["data"]["started"]).timestamp()
        )
    return starts


def _open(events: list[dict]) -> set[tuple[str, str]]:
    over = {event["data"]["incident"] for event in events if event["data"]["status"] == "resolved"}
    return {
        (event["type"], event["subject"])
        for event in _of_sources(events)
        if event["data"]["incident"] not in over
    }


def damaged(message: Message, random: Random) -> Message:
    """The record as a faulty producer might send it, under a source of its own."""
    key = b"faulty-%d" % random.randrange(20)
    value = message.value.replace(b'"SIM', b'"BAD')
    position = random.randrange(len(value))
    field = random.choice(
        [rb'"time":"[^"]*"', rb'"attributes":{[^}]*}', rb'"source":"[^"]*"', rb'_celsius":\d+']
    )
    nonsense = random.choice(
        [b"null", b"[]", b"NaN", b"1e999", b'"x"', b"true", b"-1", b'{"a":{}}', b"9" * 400]
    )
    huge = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + (60000).to_bytes(4) * 2 + b"\x08\x02\0\0\0"
    ways = [
        {"value": None},
        {"value": b""},
        {"value": value[:position]},
        {"value": random.randbytes(random.randrange(1, 300))},
        {"value": value[:position] + random.randbytes(8) + value[position + 8 :]},
        {"value": re.sub(field, lambda match: match[0].partition(b":")[0] + b":" + nonsense, value)},
        {"value": b"[" * 100_000},
        {"value": huge},
        {"value": value[:position], "key": random.choice([None, b"\xff\xfe", b"x" * 5000])},
        {"value": value, "time": random.choice([0.001, 4e9])}
        if message.topic == Topic.FRAMES
        else {"value": b"{}"},
    ]
    return message._replace(**{"key": key} | random.choice(ways))
