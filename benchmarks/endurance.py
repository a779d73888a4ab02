"""Bad days, on real Kafka: does memory stay flat, and does the daemon recover unaided?

python -m benchmarks.endurance outage|backlog|overload|disks|cameras|malformed [SIZE]
"""

import argparse
import json
import resource
import time
from functools import partial
from pathlib import Path
from random import Random
from statistics import median_low
from tempfile import TemporaryDirectory
from threading import Event, Thread

import cv2
import psutil

from benchmarks import traffic
from benchmarks.faults import feed, finish
from deploy.kafka.local import Broker, free_port
from monitor.bus.connect import connect
from monitor.demo.simulated_cameras import SimulatedCamera
from monitor.demo.simulated_disks import SimulatedFleet
from monitor.model.topics import Message, Topic
from monitor.sources.video.footage import Frame
from monitor.sources.video.sending import relay
from pipelines.disks.attributes import DAY
from tests.harness import Site, eventually

MEMORY_CAP = 2 * 2**30  # of the malformed run's daemon, above what it holds when it is ready


class Memory:
    """A daemon's resident megabytes, every second."""

    def __init__(self, daemon):
        self._process = psutil.Process(daemon.popen.pid)
        self.samples = [self.now()]
        Thread(target=self._sample, args=[daemon], daemon=True).start()

    def now(self):
        return self._process.memory_info().rss // 10**6

    def by_fifths(self):
        fifth = max(1, len(self.samples) // 5)
        return ", ".join(
            str(max(self.samples[at : at + fifth], default="")) for at in range(0, 5 * fifth, fifth)
        )

    def by_minutes(self):
        return [median_low(self.samples[at : at + 60]) for at in range(0, len(self.samples), 60)]

    def _sample(self, daemon):
        while not time.sleep(1) and daemon.popen.poll() is None:
            self.samples.append(self.now())


def kinds(site):
    return sorted(
        {f"{event['type'].removeprefix('oddwatch.')} {event['data']['status']}" for event in site.alerts()}
    )


def caught_up(daemon, job, records):
    report = daemon.worker(job)
    return report["scored"] + report["shed"] + report["rejected"] >= records and not report["lag_records"]


def has_handled(daemon, records):
    return (
        sum(daemon.worker(job)[count] for job in ("video", "disks") for count in ("scored", "rejected"))
        >= records
    )


def outage(folder, broker, minutes=10):
    """Four live cameras, and the broker goes away."""
    jpegs, stopping = traffic.footage(120, visits=False), Event()

    def camera():
        while not stopping.wait(1 / traffic.FPS):
            yield Frame(round(time.time() * 1000), jpegs[round(time.time() * traffic.FPS) % len(jpegs)])

    with (
        Site(folder, broker, video={"model": str(traffic.train_model(folder))}) as site,
        connect(site.config) as bus,
    ):
        daemon = site.start()
        for number in range(4):
            Thread(target=relay, args=[f"camera-{number}", camera(), bus], daemon=True).start()
        time.sleep(20)
        memory = Memory(daemon)
        broker.stop()
        time.sleep(minutes * 60)
        scored, ready = daemon.worker("video")["scored"], daemon.is_ready()
        broker.start()
        back = time.monotonic()
        eventually(lambda: daemon.is_ready() and daemon.worker("video")["scored"] > scored + 20, 300)
        recovery = time.monotonic() - back
        time.sleep(45)
        stopping.set()
        figures = {"ready during the outage": ready, "scoring again after (s)": round(recovery)}
        return figures | {"peak MB by fifths": memory.by_fifths(), "alerts": kinds(site)}


def large_jpegs(size, count=20):
    camera = SimulatedCamera("yard", size=size, noise=6)
    return [cv2.imencode(".jpg", camera.frame(step / traffic.FPS))[1].tobytes() for step in range(count)]


def backlog(folder, broker, gigabytes=2):
    """The daemon starts behind 1080p frames that nobody has read."""
    jpegs = large_jpegs((1920, 1080))
    count, start = int(gigabytes * 2**30 / len(jpegs[0])) + 1, time.time() - 600
    with Site(
        folder, broker, {"frames_bytes": "4GiB"}, video={"model": str(traffic.train_model(folder))}
    ) as site:
        site.publish(
            Message(
                Topic.FRAMES, b"camera-%d" % (n % 8), jpegs[n // 8 % len(jpegs)], start + n // 8 / traffic.FPS
            )
            for n in range(count)
        )
        daemon = site.start()
        memory, began = Memory(daemon), time.monotonic()
        eventually(lambda: caught_up(daemon, "video", count), 900)
        figures = {"frames": count, "caught up after (s)": round(time.monotonic() - began)}
        return figures | {"shed": daemon.worker("video")["shed"], "peak MB by fifths": memory.by_fifths()}


def overload(folder, broker, minutes=15):
    """Three times what the worker gets through, from 20 cameras. Four change names every ten seconds.

    The cameras learn for only a minute, so that their samples and models are there early in the run.
    """
    video = {"silent_after": "10s", "max_cameras": 100, "learn_for": "1m"}
    jpegs, kafka = large_jpegs((1280, 720), 10), {"frames_bytes": "2GiB"}
    with Site(folder, broker, kafka, pipelines=["video"], video=video) as site:
        daemon = site.start()
        memory, began, sent = Memory(daemon), time.monotonic(), 0
        with connect(site.config) as bus:
            while (elapsed := time.monotonic() - began) < minutes * 60:
                report = daemon.worker("video")
                due = min(3 * (report["scored"] + report["rejected"]) + 3000 - sent, 1000)
                names = [b"camera-%d-%d" % (elapsed // 10 * (number < 4), number) for number in range(20)]
                steps = range(sent // 20, (sent + due) // 20)
                now = time.time()
                frames = [(name, step, now + at / 100) for at, step in enumerate(steps) for name in names]
                bus.publish(Message(Topic.FRAMES, name, jpegs[step % 10], at) for name, step, at in frames)
                sent += len(frames)
                time.sleep(max(0, now + 0.5 - time.time()))
        figures, ended = {"peak MB by fifths": memory.by_fifths(), "sent": sent}, time.monotonic()
        figures["median MB by minutes"] = memory.by_minutes()
        figures["trainings"] = daemon.log.read_text().count("has a new model")
        eventually(lambda: caught_up(daemon, "video", 0), 300)
        figures |= {key: daemon.worker("video")[key] for key in ("scored", "shed", "rejected")}
        figures["caught up after (s)"] = round(time.monotonic() - ended)
        eventually(lambda: "fleet.behind resolved" in kinds(site), 300, step=10)
        return figures | {"alerts": kinds(site)}


def disks(folder, broker, days=15):
    """100,000 disks report daily; then a worker with an empty disk takes over."""
    fleet = SimulatedFleet(100_000)
    with Site(folder, broker, pipelines=["disks"]) as site:
        daemon = site.start()
        memory = Memory(daemon)
        feed(site, (traffic.readings(fleet, day * DAY) for day in range(days)))
        eventually(lambda: caught_up(daemon, "disks", days * fleet.size), 900)
        time.sleep(70)  # so that the peak includes a whole checkpoint
        daemon.stop()
        began, successor = time.monotonic(), site.start()
        figures = {
            "peak MB": max(memory.samples),
            "successor ready after (s)": round(time.monotonic() - began),
        }
        return figures | {"successor's MB": Memory(successor).now()}


def cameras(folder, broker, count=200, seconds=230):
    """Cameras fill their samples, learn and are watched, each with a model of its own."""
    video = {"learn_for": f"{seconds - 30}s", "silent_after": "1h"}
    with Site(folder, broker, {"frames_bytes": "4GiB"}, pipelines=["video"], video=video) as site:
        daemon = site.start()
        memory, rounds = Memory(daemon), traffic.frame_rounds(count, seconds, time.time() - 600, visits=False)
        feed(site, rounds[:-50])
        eventually(lambda: daemon.log.read_text().count("has a new model") >= count, 3600, step=5)
        feed(site, rounds[-50:-1])
        eventually(lambda: caught_up(daemon, "video", count * (len(rounds) - 1)), 900)
        return {"MB before the first frame": memory.samples[0], "peak MB": max(memory.samples)}


def malformed(folder, broker, count=10_000, model=None):
    """Damaged records among good ones, under a cap on the daemon's memory."""
    random, rounds = (
        Random(0),
        traffic.reading_rounds(50, 80) + traffic.frame_rounds(2, 60, time.time() - 600),
    )
    good = [message for messages in rounds for message in messages]
    mixed = [(place, message) for place, message in enumerate(good)]
    pools = [
        [m for m in good if m.topic == topic and len(m.value) > 100] for topic in (Topic.SMART, Topic.FRAMES)
    ]
    for _ in range(count):
        mixed.append(
            (random.uniform(0, len(good)), traffic.damaged(random.choice(random.choice(pools)), random))
        )
    video, outcomes = {"model": str(model or traffic.train_model(folder))}, []
    for name, messages in [
        ("alone", good),
        ("mixed", [message for _, message in sorted(mixed, key=lambda m: m[0])]),
    ]:
        with Site(folder / name, broker, video=video) as site:
            daemon = site.start()
            cap = psutil.Process(daemon.popen.pid).memory_info().data + MEMORY_CAP
            resource.prlimit(daemon.popen.pid, resource.RLIMIT_DATA, (cap, cap))
            site.publish(messages)
            eventually(partial(has_handled, daemon, len(messages)), 600)
            scored = sum(daemon.worker(job)["scored"] for job in ("video", "disks"))
            events = finish(site, [daemon])
            outcomes.append([event for event in events if event["subject"].startswith(("camera-", "SIM"))])
            reasons = [json.loads(record.value)["reason"] for record in site.records(Topic.REJECTED)]
    return {
        "rejected with a reason": len(reasons),
        "scored": scored - len(good),
        "rejected by the last resort": sum(reason.startswith("could not be read (") for reason in reasons),
        "events of good sources": len(outcomes[0]),
        "that differ": len({event["id"] for event in outcomes[0]} ^ {event["id"] for event in outcomes[1]}),
    }


def main():
    trials = {trial.__name__: trial for trial in (outage, backlog, overload, disks, cameras, malformed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trial", choices=trials)
    parser.add_argument("size", nargs="?", type=int, help="in place of the trial's minutes, days or count")
    options = parser.parse_args()
    settings = {"log.retention.check.interval.ms": 5000, "log.segment.delete.delay.ms": 1000}
    with TemporaryDirectory() as name, Broker(Path(name, "kafka"), free_port(), settings=settings) as broker:
        figures = trials[options.trial](Path(name), broker, *filter(None, [options.size]))
    print(*(f"| {name} | {value} |" for name, value in figures.items()), sep="\n")


if __name__ == "__main__":
    main()
