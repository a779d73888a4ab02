"""How long a real daemon holds alerts for their names. Simulated cameras see an intruder in the same instant.

python -m benchmarks.naming_delay [CAMERAS ...]
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson

from benchmarks.traffic import FPS
from monitor.bus.connect import connect
from monitor.demo.simulated_cameras import Event, SimulatedCamera, Staged
from monitor.model.topics import Message, Topic
from tests.harness import Site

VISITS, SECONDS = (8, 15, 22), 27


def delays(site, cameras):
    """Of each firing event: from when it was stored without a name until it was published."""
    staged = [Staged(Event.INTRUDER, start, start + 2) for start in VISITS]
    scenes = [SimulatedCamera("yard", staged, seed=number, traffic=0) for number in range(cameras)]
    footage = [[scene.jpeg(step / FPS) for scene in scenes] for step in range(SECONDS * FPS)]
    site.start()
    with connect(site.config) as bus:
        began = time.time()
        for step, jpegs in enumerate(footage):
            time.sleep(max(0, (at := began + step / FPS) - time.time()))
            bus.publish(Message(Topic.FRAMES, b"%d" % number, jpeg, at) for number, jpeg in enumerate(jpegs))
    stored, published = (
        {orjson.loads(record.value)["id"]: record.time for record in reversed(site.records(topic))}
        for topic in (Topic.OUTBOX, Topic.ALERTS)
    )
    return [published[event] - stored[event] for event in published if event.endswith("-1")]


if __name__ == "__main__":
    for count in map(int, sys.argv[1:] or (1, 8)):
        video = {"cameras": {str(number): {"zones": {"all": {"armed": "always"}}} for number in range(count)}}
        with TemporaryDirectory() as folder, Site(Path(folder), pipelines=["video"], video=video) as site:
            held = sorted(delays(site, count))
        print(f"{count} cameras, {len(held)} alerts: held for {held[0]:.2f} to {held[-1]:.2f} s")
