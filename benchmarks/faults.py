"""Streams staged incidents through daemons that are killed on a cluster that changes, and compares with
an undisturbed run.

python -m benchmarks.faults kafka|embedded [--kills 50] [--seed 0] [--keep FOLDER]
"""

import argparse
import signal
import sys
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from threading import Lock, Thread

import httpx
from kafka import KafkaAdminClient, KafkaConsumer, TopicPartition

from benchmarks import traffic
from deploy.kafka.local import Broker, free_port
from monitor.bus.connect import connect
from monitor.bus.interface import Unavailable
from monitor.bus.kafka.cluster import LOOK_EVERY
from monitor.model.topics import INPUTS, Topic
from monitor.views.alerts import open_incidents
from tests.brokers import recreate, reset_offsets
from tests.harness import Site, eventually

SESSION = 3  # seconds
WORKERS = 3
AIM = 1.5  # seconds within which a fault strikes, once its victim is working
REMADE = [*INPUTS, Topic.SCORES, Topic.REPORTS, Topic.CONTROL, Topic.OPEN, Topic.OUTBOX]
GROWN = [*INPUTS, Topic.VIDEO_STATE, Topic.DISK_STATE, Topic.ALERTS, Topic.OPEN]


def send(site, messages):
    """As a careful producer does: again, until it has been accepted."""
    while True:
        with suppress(Unavailable):
            return site.publish(messages)
        time.sleep(0.3)


def feed(site, rounds):
    with connect(site.config) as bus:
        for messages in rounds:
            try:
                bus.publish(messages)
            except Unavailable:
                send(site, messages)


def finish(site, workers):
    """The alerts, once the workers have nothing left to do."""
    for worker in workers:
        eventually(worker.is_ready, 300)
    eventually(lambda: all(idle(site, workers) and not time.sleep(1) for _ in range(4)), 600)
    if "kafka" in site.settings:
        statuses = [worker.stop() for worker in workers]
        assert statuses == [0] * len(workers), statuses
    else:
        time.sleep(1)
    return site.alerts()


def idle(site, workers):
    with suppress(httpx.TransportError, StopIteration, Unavailable), connect(site.config) as bus:
        for topic, job in INPUTS.items():
            if job not in site.config.pipelines:
                continue
            reports, wanted = [worker.worker(job) for worker in workers], len(bus.ends(topic))
            if sum(len(r["partitions"]) for r in reports) != wanted or any(r["lag_records"] for r in reports):
                return False
        return True
    return False


class Saboteur:
    def __init__(self, site, broker, kills, seed):
        self.site, self.broker, self.random = site, broker, Random(seed)
        self.workers = [site.start(wait=False) for _ in range(WORKERS if broker else 1)]
        self.plan = ["kill"] * kills
        if broker:
            self.plan += ["freeze", "remove", "add"] * (1 + kills // 10) + [
                "restart_broker",
                "reset_offsets",
            ] * (1 + kills // 20)
        self.random.shuffle(self.plan)
        self.begun, self.done = 0, Counter()
        self.at_work = Lock()

    def run(self):
        for fault in self.plan:
            victim = self.random.choice(self.workers)
            if self.random.random() < 0.85:  # else it may be hit while it starts or recovers
                eventually(victim.is_ready, 300)
            self.begun += 1
            time.sleep(self.random.uniform(0, AIM))
            assert victim.popen.poll() is None, victim.log.read_text()
            with self.at_work:
                getattr(self, fault)(victim)
            self.done[fault.replace("_", " ")] += 1

    def kill(self, victim):
        victim.stop(signal.SIGKILL)
        self.workers[self.workers.index(victim)] = self.site.start(wait=False)

    def freeze(self, victim):
        victim.popen.send_signal(signal.SIGSTOP)
        time.sleep(SESSION + self.random.uniform(2, 5))
        victim.popen.send_signal(signal.SIGCONT)

    def remove(self, victim):
        eventually(victim.is_ready, 300)
        assert victim.stop() == 0, victim.log.read_text()
        self.workers.remove(victim)
        if len(self.workers) < WORKERS - 1:
            self.add(victim)

    def add(self, victim):
        if len(self.workers) > WORKERS:
            self.remove(victim)
        self.workers.append(self.site.start(wait=False))

    def restart_broker(self, victim):
        for worker in self.workers:  # one that finds no broker at its start exits, as it should
            eventually(worker.is_ready, 300)
        self.broker.stop(self.random.choice([signal.SIGKILL, signal.SIGTERM]))
        self.broker.start()

    def reset_offsets(self, victim):
        """To the start or the end. Kafka allows it only while a group has no members."""
        for worker in self.workers:
            eventually(worker.is_ready, 300)
            assert worker.stop() == 0, worker.log.read_text()
        kafka = self.site.config.kafka
        with connect(self.site.config) as bus:
            for topic, job in INPUTS.items():
                offsets = {at: self.random.choice([0, end]) for at, end in bus.ends(topic).items()}
                reset_offsets(self.broker.address, kafka.group(job), kafka.topic(topic), offsets)
        self.workers[:] = [self.site.start(wait=False) for _ in self.workers]


class Administrator:
    """Makes topics again or adds partitions under the running daemons, while the cameras have a visitor."""

    def __init__(self, saboteur, times):
        self.site, self.address, self.saboteur = saboteur.site, saboteur.broker.address, saboteur
        self.plan = [self.topics_made_again, self.partitions_added] * times

    def among(self, rounds, visits):
        """`visits` has the number of one round in the middle of each."""
        due = {
            visits[len(visits) * (2 * n + 1) // (2 * len(self.plan))]: each
            for n, each in enumerate(self.plan)
        }
        for index, messages in enumerate(rounds):
            if change := due.get(index):
                with self.saboteur.at_work, connect(self.site.config) as bus:
                    change(bus)
                    time.sleep(2 * LOOK_EVERY)  # until the sender knows
                self.saboteur.done[change.__name__.replace("_", " ")] += 1
            yield messages

    def topics_made_again(self, bus):
        """`frames` loses two partitions."""
        eventually(lambda: self.has_read_all(bus), 300)  # what is deleted unread, no broker holds
        assert any(alert.type.domain == "camera" for alert in open_incidents(bus))
        for topic in REMADE:
            fewer = max(1, len(bus.ends(topic)) - 2) if topic is Topic.FRAMES else None
            recreate(self.address, bus.name_of(topic), fewer)

    def partitions_added(self, bus):
        with closing(KafkaAdminClient(bootstrap_servers=self.address)) as admin:
            admin.create_partitions({bus.name_of(topic): len(bus.ends(topic)) + 1 for topic in GROWN})

    def has_read_all(self, bus):
        kafka = self.site.config.kafka
        with suppress(Unavailable):
            for topic, job in INPUTS.items():
                options = {"bootstrap_servers": self.address, "group_id": kafka.group(job)}
                with closing(KafkaConsumer(**options)) as group:
                    for at, end in bus.ends(topic).items():
                        if (group.committed(TopicPartition(kafka.topic(topic), at)) or 0) < end:
                            return False
            return all(worker.is_ready() for worker in self.saboteur.workers)
        return False


def run(folder, broker, kills, seed, model=None):
    """With a model, cameras stream beside the disks. The embedded bus may lose frames, so it gets none."""
    rounds = traffic.reading_rounds(100, 70 + 4 * kills)
    settings = {"pipelines": ["disks"]}
    if model:
        frames = traffic.frame_rounds(4, seconds := 40 + 6 * kills, time.time() - 1800)
        spread = [
            (index / len(each), messages) for each in (rounds, frames) for index, messages in enumerate(each)
        ]
        rounds = [messages for _, messages in sorted(spread, key=lambda pair: pair[0])]
        middles = [
            frames[(start + traffic.VISIT // 2) * traffic.FPS] for start in traffic.visit_starts(seconds)
        ]
        visits = list(map(rounds.index, middles))
        # The stream pauses between faults, which must not pass for the end of the replay.
        settings = {"video": {"model": str(model), "silent_after": "10m"}}
    kafka = {"session_timeout": f"{SESSION}s", "partitions": 6}

    with Site(folder / "calm", broker, kafka, **settings) as site:
        worker = site.start()
        feed(site, rounds)
        calm = finish(site, [worker])
    with Site(folder / "disturbed", broker, kafka, **settings) as site:
        saboteur = Saboteur(site, broker, kills, seed)
        sabotage = Thread(target=saboteur.run, daemon=True)
        sabotage.start()
        stream, changes = paced(rounds, saboteur, sabotage), 1 + kills // 20 if broker else 0
        feed(site, Administrator(saboteur, changes).among(stream, visits) if broker else stream)
        sabotage.join()
        assert saboteur.done.total() == len(saboteur.plan) + 2 * changes, "a fault could not be carried out"
        return dict(saboteur.done) | traffic.compare(calm, finish(site, saboteur.workers))


def paced(rounds, saboteur, sabotage):
    """Each fault gets its share of the records, sent over the seconds in which it is likely to strike."""
    share = len(rounds) / len(saboteur.plan)
    for index, messages in enumerate(rounds):
        while sabotage.is_alive() and index >= share * saboteur.begun:
            time.sleep(0.02)
        yield messages
        time.sleep(AIM / share)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bus", choices=["kafka", "embedded"])
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="a new folder for the daemons' logs and the broker's data")
    options = parser.parse_args()
    with TemporaryDirectory() as name:
        folder = options.keep or Path(name)
        if options.bus == "embedded":
            figures = run(folder, None, options.kills, options.seed)
        else:
            with Broker(folder / "kafka", free_port()) as broker:
                figures = run(folder, broker, options.kills, options.seed, traffic.train_model(folder))
    print(*(f"| {name} | {value} |" for name, value in figures.items()), sep="\n")
    sys.exit(any(figures[name] for name in ("missing", "doubled", "left open", "repeats that differ")))


if __name__ == "__main__":
    main()
