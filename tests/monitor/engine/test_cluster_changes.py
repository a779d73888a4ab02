"""An operator changes the cluster under the workers, on a real broker."""

import time
from collections import defaultdict
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from threading import Event, Thread

import pytest
from kafka import KafkaAdminClient, KafkaConsumer

from monitor.bus.connect import open_bus
from monitor.bus.interface import Unavailable, follow
from monitor.bus.kafka.writers import Writer
from monitor.model.orders import Order, OrderBook
from monitor.model.topics import Message, Topic, records
from monitor.views.alerts import open_incidents
from tests import subscribing
from tests.brokers import recreate, reset_offsets
from tests.harness import Site, eventually
from tests.monitor.engine.toy import events, numbers, running, worker

CAMERAS = [f"camera-{number}" for number in range(6)]


@pytest.fixture
def config(tmp_path, broker, monkeypatch):
    monkeypatch.setattr("monitor.engine.worker.CHECKPOINT_EVERY", (0.2, 0.2))
    monkeypatch.setattr("monitor.engine.worker.TICK", 0.1)
    monkeypatch.setattr("monitor.bus.kafka.cluster.LOOK_EVERY", 0.1)
    monkeypatch.setattr("monitor.bus.kafka.membership.METADATA_MS", 300)
    monkeypatch.setattr("monitor.bus.kafka.membership.JOIN_POLL_MS", 300)
    monkeypatch.setattr("monitor.engine.moves.READ_EVERY", 0)
    monkeypatch.setattr("monitor.engine.ownership.HOLD_BACK", 0.1)
    return Site(tmp_path, broker, {"partitions": 1}).config


@pytest.fixture
def bus(config):
    with closing(open_bus(config)) as bus:
        bus.prepare()
        yield bus


def remake(bus, broker, *topics):
    for topic in topics:
        recreate(broker.address, bus.name_of(topic))
        bus.topic_id(topic)


def grow(bus, broker, topic):
    with closing(KafkaAdminClient(bootstrap_servers=broker.address)) as admin:
        admin.create_partitions({bus.name_of(topic): 3})
    eventually(lambda: bus.partition_count(topic) == 3)


def each_camera(number, start=0, topic=Topic.FRAMES):
    return numbers([(name, number) for name in CAMERAS], topic, start)


@contextmanager
def camera_worker(bus, config):
    """It follows the control topic, as a daemon's does."""
    book, stopping = OrderBook(), Event()
    Thread(target=lambda: list(map(book.add, follow(bus, Topic.CONTROL, stopping))), daemon=True).start()
    try:
        with running(worker(bus, config, Topic.FRAMES, book)) as one:
            yield one
    finally:
        stopping.set()


def held(one):
    with one._processor_lock:
        shards = one.job.processor.sums.items()
        sums = {shard.number: {name: n for name, n in each.items() if n} for shard, each in shards}
    return {number: each for number, each in sums.items() if each}


def at_home(bus, total):
    homes = {name: bus.partition_of(Topic.FRAMES, name.encode()) for name in CAMERAS}
    return {home: {name: total for name in CAMERAS if homes[name] == home} for home in homes.values()}


def histories(bus):
    """The reasons of each incident's events."""
    found = defaultdict(list)
    for alert in events(bus):
        found[alert.data.incident].append(alert.data.reason)
    return list(found.values())


def ordered(bus, name):
    bus.publish([Order(id=name, action="retire", created=datetime.now(UTC)).message()])
    book = OrderBook()
    book.add(records(bus.read(Topic.CONTROL)))
    return book


def test_topics_made_again_while_no_worker_ran_are_read_from_their_beginnings(bus, config, broker):
    bus.publish(numbers([("a", 1), ("b", 2)]))
    with running(worker(bus, config, orders=ordered(bus, "first"))) as first:
        eventually(lambda: first.job.processor.obeyed and events(bus))
    remake(bus, broker, Topic.SMART, Topic.CONTROL, Topic.OPEN)
    bus.publish(numbers([("b", 2)] * 3, start=2))
    with running(worker(bus, config, orders=ordered(bus, "second"))) as second:
        eventually(lambda: second.job.processor.obeyed and second.job.processor.totals == {"a": 1, "b": 8})
    assert second.job.processor.obeyed == ["second"]
    assert [alert.subject for alert in open_incidents(bus)] == ["a"]


def test_topics_made_again_under_a_running_worker(bus, config, broker):
    bus.publish(numbers([("b", 2), ("a", 1)]))
    with running(worker(bus, config)) as one:
        eventually(lambda: events(bus))
        remake(bus, broker, Topic.SMART)
        bus.publish(numbers([("b", 2)] * 4 + [("c", 1)], start=2))
        eventually(lambda: len(open_incidents(bus)) == 2)
        assert one.job.processor.totals == {"a": 1, "b": 10, "c": 1}

        remake(bus, broker, Topic.DISK_STATE)  # no worker will ever know of those two incidents again
        eventually(lambda: not open_incidents(bus))
    assert [alert.data.reason for alert in events(bus)][-2:] == ["relearning"] * 2


def test_reset_group_offsets_neither_repeat_nor_skip_a_record(bus, config, broker):
    for step, reset_to in enumerate([0, 3, None]):
        bus.publish(numbers([("a", 2), ("a", 2)][: 1 + (step == 1)], start=2 * step))
        with running(worker(bus, config)) as one:
            eventually(
                lambda: one.stats.last_report["partitions"] and not one.stats.last_report["lag_records"]
            )
        if reset_to is not None:
            reset_offsets(
                broker.address, config.kafka.group("disks"), bus.name_of(Topic.SMART), {0: reset_to * 2}
            )
    assert one.job.processor.totals == {"a": 8}


def test_a_source_keeps_its_state_and_incident_when_partitions_are_added(bus, config, broker):
    bus.publish(each_camera(1))
    with camera_worker(bus, config) as first:
        eventually(lambda: len(events(bus)) == 6)
        grow(bus, broker, Topic.FRAMES)
        bus.publish(each_camera(10, start=6))
        eventually(lambda: first.stats.scored == 12 and held(first) == at_home(bus, 11))
        assert len(at_home(bus, 11)) > 1
        assert all(map(first.owns, CAMERAS))
    grow(bus, broker, Topic.DISK_STATE)
    bus.publish(each_camera(1, start=12))
    with camera_worker(bus, config) as second:
        eventually(lambda: held(second) == at_home(bus, 12) and not open_incidents(bus))
    assert histories(bus) == [[None, "recovered"]] * 6


def test_a_source_that_moves_behind_a_backlog_is_scored_in_order(bus, config, broker):
    bus.publish(each_camera(1))
    with camera_worker(bus, config):
        eventually(lambda: len(events(bus)) == 6)
    bus.publish(each_camera(2, start=6) * 20 + each_camera(1, start=12))
    grow(bus, broker, Topic.FRAMES)
    bus.publish(each_camera(2, start=18))
    with camera_worker(bus, config) as one:
        eventually(lambda: held(one) == at_home(bus, 44))
    assert one.job.processor.warmed_with == [1] * 6  # what the first worker had scored, and only that
    assert histories(bus) == [[None, "recovered"]] * 6


def test_a_source_on_two_partitions_at_once_holds_up_neither(bus, config, broker, monkeypatch):
    def send(partition):
        bus.publish([numbers([("a", 2)], Topic.FRAMES)[0]._replace(partition=partition)])

    monkeypatch.setattr("monitor.engine.moves.LIVE_PATIENCE", 0.3)
    grow(bus, broker, Topic.FRAMES)
    send(0)
    with camera_worker(bus, config) as one:
        eventually(lambda: any(b"/sum/a" in record.key for record in records(bus.read(Topic.DISK_STATE))))
        monkeypatch.setattr(one._outbox, "stage", lambda *_, **__: None)  # so one always stays unstored
        send(0)
        send(1)
        eventually(lambda: held(one) == {0: {"a": 4}, 1: {"a": 4}})


def test_the_shards_of_partitions_that_are_gone_are_still_served(bus, config, broker):
    grow(bus, broker, Topic.FRAMES)
    bus.publish(each_camera(1))
    with camera_worker(bus, config):
        eventually(lambda: len(events(bus)) == 6)
    before = at_home(bus, 1)
    recreate(broker.address, bus.name_of(Topic.FRAMES), partitions=1)
    bus.topic_id(Topic.FRAMES)
    with camera_worker(bus, config) as one:
        eventually(lambda: held(one) == before)  # where each can be missed, or retired
        bus.publish(each_camera(1, start=6))
        eventually(lambda: held(one) == at_home(bus, 2) and not open_incidents(bus))
    with camera_worker(bus, config) as two:
        eventually(lambda: two.stats.partitions)
    assert held(two) == at_home(bus, 2)
    assert histories(bus) == [[None, "recovered"]] * 6


def test_one_worker_reads_the_backlog_before_the_partitions_that_were_added(bus, config, broker):
    bus.publish(each_camera(1, topic=Topic.SMART))
    with running(worker(bus, config)):
        eventually(lambda: len(events(bus)) == 6)
    bus.publish(each_camera(2, start=6, topic=Topic.SMART) * 20 + each_camera(1, start=12, topic=Topic.SMART))
    grow(bus, broker, Topic.SMART)
    bus.publish(message._replace(partition=2) for message in each_camera(1, start=18, topic=Topic.SMART))
    with running(worker(bus, config)):
        eventually(lambda: len(events(bus)) == 18)
    assert min(alert.time for alert in open_incidents(bus)).timestamp() == 1_700_000_018


def test_a_commit_waits_for_its_rejections_but_only_once_for_a_topic_that_hangs(bus, config, monkeypatch):
    def slowly(writer, messages):
        if isinstance(messages, list) and messages[0].topic is Topic.REJECTED:
            time.sleep(0.3)
            is_well.wait()
            if failures:
                raise failures.pop()
        publish(writer, messages)

    def alert_after_junk(source):
        bus.publish([Message(Topic.SMART, b"x", b"junk"), *numbers([(source, 1)])])
        eventually(lambda: source in [alert.subject for alert in events(bus)], 30, step=0.01)
        return len(list(records(bus.read(Topic.REJECTED))))

    publish, is_well, failures = Writer.publish, Event(), []
    is_well.set()
    monkeypatch.setattr(Writer, "publish", slowly)
    monkeypatch.setattr("monitor.engine.outbox.SIDE_PATIENCE", 60)
    monkeypatch.setattr("monitor.bus.kafka.writers.RETRY_EVERY", 0.2)
    with running(worker(bus, config)) as one:
        assert alert_after_junk("a") == 1
        is_well.clear()
        for patience, source in [(0.1, "b"), (60, "c")]:
            monkeypatch.setattr("monitor.engine.outbox.SIDE_PATIENCE", patience)
            assert alert_after_junk(source) == 1
        failures += [Unavailable("it is gone")] * 1000
        is_well.set()
        eventually(lambda: "rejected: it is gone" in (one.stats.last_report["problem"] or ""))
        failures.clear()
        eventually(lambda: len(list(records(bus.read(Topic.REJECTED)))) == 3)


def test_a_worker_whose_checkpoints_fail_is_not_working(bus, config, monkeypatch):
    def refuse(messages):
        raise Unavailable("no outbox")

    bus.publish(numbers([("a", 1)]))
    monkeypatch.setattr("monitor.engine.worker.WORKING_FOR", 1)
    with running(worker(bus, config)) as one:
        eventually(lambda: one.is_working and events(bus))
        publish = bus.publish
        with monkeypatch.context() as patch:
            patch.setattr(bus, "publish", refuse)
            publish(numbers([("b", 1)], start=1))
            eventually(lambda: not one.is_working and "no outbox" in one.stats.last_report["problem"])
        eventually(lambda: one.is_working and len(events(bus)) == 2)


def test_a_worker_stands_by_while_one_of_the_first_release_is_in_any_group(bus, config, broker):
    options = {"group_id": config.kafka.group("site"), "client_id": "oddwatch-1700000000000"}
    bus.publish(numbers([("a", 2)]))
    old = KafkaConsumer(bus.name_of(Topic.REPORTS), bootstrap_servers=broker.address, **options)
    eventually(lambda: old.poll(300) or old.assignment())
    with running(worker(bus, config)) as new:
        with closing(old):
            eventually(lambda: new.is_working and "0.1.0" in (new.stats.last_report["problem"] or ""))
            assert new.job.processor.sums == {}
        eventually(lambda: new.job.processor.totals == {"a": 2})


def test_a_receiver_gets_all_of_an_alerts_topic_that_was_made_again(tmp_path, broker, config):
    def fire(*sources):
        subscribing.publish(site, *(subscribing.incident(source)[0] for source in sources))

    with subscribing.Inbox() as inbox:
        site = Site(tmp_path, broker, receivers={"hook": {"webhook": inbox.url}})
        with subscribing.running(site):
            fire("a", "b")
            inbox.until("b firing")
        recreate(broker.address, f"{site.prefix}.alerts")
        fire("c", "d", "e")
        with subscribing.running(site):
            inbox.until("e firing")
            recreate(broker.address, f"{site.prefix}.alerts")
            fire("f", "g", "h", "i")
            assert inbox.until("i firing") == [f"{source} firing" for source in "abcdefghi"]
