"""A source moves to an added partition, one round of the worker at a time.

The bus is in memory, since these races last less than a round trip to a broker.
"""

import math
import time
from collections import defaultdict
from datetime import UTC, datetime

import pytest

from monitor.config.root import Config
from monitor.model.alerts import Kind
from monitor.model.orders import Order, OrderBook
from monitor.model.topics import Record, Topic
from tests.monitor.engine.toy import events, numbers, worker


class Cluster:
    def __init__(self):
        self.logs, self.partitions = defaultdict(list), frozenset({0})

    def publish(self, messages):
        for each in messages:
            log = self.logs[each.topic, each.partition or 0]
            log.append(Record(each.partition or 0, len(log), each.key, each.value, each.time or time.time()))

    def read(self, topic, start=None, since=None, partition=None):
        yield self.logs[topic, partition or 0][max(0, (start or {}).get(partition or 0, 0)) :]

    def partition_count(self, topic):
        return len(self.partitions) if topic is Topic.FRAMES else 1

    def topic_id(self, topic):
        return ""

    def join(self, *_):
        return Member(self)

    def offer(self, *_):
        pass

    await_offered = side_problem = offer


class Member:
    waiting_for, topic_id = None, ""

    def __init__(self, cluster):
        self.cluster, self.positions, self.commits = cluster, {}, {}
        self.position, self.committed, self.commit = self.positions.get, self.commits.get, self.commits.update

    @property
    def partitions(self):
        return self.cluster.partitions

    @property
    def generation(self):
        return len(self.partitions)

    def poll(self, timeout, limit):
        logs = self.cluster.logs
        fetched = [each for at, offset in self.positions.items() for each in logs[Topic.FRAMES, at][offset:]]
        self.positions |= self.ends()
        return fetched

    def ends(self):
        return {at: len(self.cluster.logs[Topic.FRAMES, at]) for at in self.partitions}

    def seek(self, partition, offset):
        self.positions[partition] = offset or 0

    def take_expired(self):
        return 0

    def verify(self, *_):
        pass

    pause = verify


class Site:
    """Its one source is summed, and any order for it erases the sum."""

    def __init__(self):
        self.bus, self.book = Cluster(), OrderBook()
        config = Config(kafka={"bootstrap_servers": "127.0.0.1:1"})
        self.worker = worker(self.bus, config, Topic.FRAMES, self.book)
        self.processor = self.worker.job.processor
        self.processor.obey = lambda shard, order, now: self.processor.hand_over(shard, order.source)

    def step(self, tick=False, checkpoint=False):
        self.book.add(self.bus.logs[Topic.CONTROL, 0])
        self.worker._ticked = -math.inf if tick else math.inf
        self.worker._checkpointed = -math.inf if checkpoint else math.inf
        self.worker._held_until = -math.inf
        self.worker.step()

    def settle(self):
        for _ in range(3):
            self.step(tick=True, checkpoint=True)

    def send(self, number, partition):
        self.bus.publish([numbers([("cam", number)], Topic.FRAMES)[0]._replace(partition=partition)])

    def erase(self):
        self.bus.publish([Order(id="1", action="erase", source="cam", created=datetime.now(UTC)).message()])

    def grow(self):
        self.bus.partitions = frozenset({0, 1})

    @property
    def sums(self):
        return {shard.number: sums["cam"] for shard, sums in self.processor.sums.items() if sums.get("cam")}


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setattr("monitor.engine.moves.READ_EVERY", 0)
    site = Site()
    site.settle()
    return site


def test_an_added_partition_applies_no_old_order_to_what_it_inherits(site):
    site.erase()
    site.settle()
    site.send(100, 0)
    site.settle()
    site.grow()
    site.step()
    site.send(2, 1)
    site.step()
    site.settle()
    assert site.sums == {1: 102}


@pytest.mark.parametrize("patience", [60, 0])
def test_an_order_just_before_a_move_is_not_undone_by_it(site, monkeypatch, patience):
    monkeypatch.setattr("monitor.engine.moves.LIVE_PATIENCE", patience)
    site.send(100, 0)
    site.grow()
    site.settle()
    site.erase()
    site.step(tick=True)
    site.send(2, 1)
    site.step()
    site.settle()
    assert site.sums == {1: 2}


@pytest.mark.parametrize("is_retracted", [True, False])
def test_an_incident_moves_only_once_it_cannot_be_taken_back(site, is_retracted):
    site.grow()
    site.settle()
    site.processor.holds_events = lambda: True
    site.send(1, 0)
    site.step(checkpoint=True)
    site.send(1, 1)
    site.step()
    if is_retracted:
        site.worker._owned.by_partition[0].shard.incidents.retract(Kind.DISK_OUTLIER, "cam")
    del site.processor.holds_events
    site.settle()
    assert site.sums == {1: 2}
    assert [alert.data.reason for alert in events(site.bus)] == ([] if is_retracted else [None, "recovered"])


def test_a_worker_that_stops_publishes_what_waited_for_more_records(site):
    def flush():
        site.processor.observe([(*site.processor.sums, Record(0, 0, b"cam", b"1", 0), 1)])

    site.processor.flush = flush
    site.worker._drain()
    assert [alert.subject for alert in events(site.bus)] == ["cam"]
