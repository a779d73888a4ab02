"""Learned hours on a real room: `visitors`, replayed as eight days at one frame every 20 seconds.

python -m benchmarks.hours_room [--seed N]

The pictures are real and the timetable is simulated. The first week has the normal clip's three visitors, by
day only. Then the test clip's three, whom the camera has never seen, come by night and again by day.
"""

import argparse
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np

from benchmarks.video_data import VIDEO, frames, jpeg
from monitor.config.root import Config
from monitor.engine.processor import Shard
from monitor.model.topics import Record
from monitor.processors.cameras.job import limit_threads
from monitor.processors.cameras.namer import Namer
from monitor.processors.cameras.processor import CameraProcessor
from pipelines.video.transformer import Transformer

ZONE, INTERVAL, DAYS = "Europe/Berlin", 20, 8
MONDAY = datetime(2027, 1, 4, tzinfo=ZoneInfo(ZONE)).timestamp()
# Frames of each clip, model-labelled.
EMPTY = range(0, 25, 4)
NORMAL_VISITS = range(35, 95, 6), range(120, 220, 10), range(260, 345, 8)
TEST_VISITS = range(30, 80), range(120, 240), range(275, 325)


def number(day, hour):
    return round((day * 24 + hour) * 3600 / INTERVAL)


def timetable(random):
    """By frame number, the clip and its frame, where the room is not empty; and the test visits."""
    shown, tests = {}, []
    for day in range(DAYS):
        for hour in random.uniform(random.normal(8, 0.5), random.normal(18, 0.7), 20):
            stay = sorted(
                random.choice(NORMAL_VISITS[random.integers(3)], random.integers(1, 4), replace=False)
            )
            shown |= {number(day, hour) + n: ("normal", frame) for n, frame in enumerate(stay)}
    for length, visit in enumerate(TEST_VISITS, 1):
        for hour in (1.5 * length, 13.5 + length / 4):
            first, stay = number(7, hour), sorted(random.choice(visit, length, replace=False))
            shown |= {first + n: ("test", frame) for n, frame in enumerate(stay)}
            tests.append(range(first, first + length))
    return shown, tests


def remember_looks():
    """The same few pictures come thousands of times, and the transformer always says the same of each."""
    known, look_at = {}, Transformer.__call__

    def remembering(transformer, looks):
        keys = [(hash(each.image.tobytes()), each.context is None) for each in looks]
        if not all(is_survey for _, is_survey in keys):
            return look_at(transformer, looks)
        for key, look in zip(keys, looks, strict=True):
            known[key] = known.get(key) or look_at(transformer, [look])[0]
        return [known[key] for key in keys]

    Transformer.__call__ = remembering


def replay(shown):
    room = VIDEO / "scenes" / "visitors"
    clips = {name: list(map(jpeg, frames(room / name / "1.mp4"))) for name in ("normal", "test")}
    # The empty room is only a few pictures, over and over, which is how a frozen camera looks.
    config, shard = Config(video={"time_zone": ZONE, "frozen_after": None}), Shard()
    processor = CameraProcessor(config, namer=Namer.of(config.video))
    processor.adopt(shard, {})
    for first in range(0, number(DAYS, 0), 30):
        pictures = {n: shown.get(n, ("normal", EMPTY[n % len(EMPTY)])) for n in range(first, first + 30)}
        records = [
            Record(0, n, b"room", clips[clip][frame], MONDAY + n * INTERVAL, True)
            for n, (clip, frame) in pictures.items()
        ]
        processor.observe([(shard, record, processor.parse(record)) for record in records])
        processor.namer.settle()
        shard.reports.clear()
        yield from (alert for alert in shard.incidents.take_events() if alert.data.sequence == 1)


def main():
    limit_threads()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    shown, tests = timetable(np.random.default_rng(parser.parse_args().seed))
    remember_looks()
    fired = []
    for alert in replay(shown):
        fired.append(round((alert.time.timestamp() - MONDAY) / INTERVAL))
        print(f"{alert.time.astimezone(ZoneInfo(ZONE)):%a %d %H:%M}  {alert.data.summary}", flush=True)
    for name, visits in {"by night": tests[::2], "by day": tests[1::2]}.items():
        caught = sum(any(n in each for n in fired) for each in visits)
        print(f"Visits {name} that fired: {caught} of {len(visits)}")
    print(f"Other incidents in {DAYS} days: {sum(not any(n in each for each in tests) for n in fired)}")


if __name__ == "__main__":
    main()
