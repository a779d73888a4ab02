"""Workers taking over from each other on a real broker."""

from contextlib import closing

import pytest
from kafka import KafkaAdminClient, KafkaProducer, TopicPartition

from monitor.bus.connect import open_bus
from monitor.bus.interface import Refused
from monitor.model.topics import Topic
from tests.harness import Site, eventually
from tests.monitor.engine.toy import events, numbers, running, worker

SOURCES = [f"camera-{number}" for number in range(9)]


@pytest.fixture
def config(tmp_path, broker):
    return Site(tmp_path, broker).config


@pytest.fixture
def bus(config):
    with closing(open_bus(config)) as bus:
        bus.prepare()
        yield bus


def test_workers_share_partitions_and_hand_over_their_state(bus, config):
    def send(start):
        bus.publish(numbers([(source, 1) for source in SOURCES], Topic.FRAMES, start))

    with running(worker(bus, config, Topic.FRAMES)) as first:
        send(0)
        eventually(lambda: len(events(bus)) == 9)
        with running(worker(bus, config, Topic.FRAMES)) as second:
            eventually(lambda: second.stats.partitions and len(first.stats.partitions) < 3)
            assert all(first.owns(source) != second.owns(source) for source in SOURCES)
            send(9)
            eventually(lambda: len({alert.id for alert in events(bus)}) == 18)
        eventually(lambda: first.job.processor.totals == dict.fromkeys(SOURCES, 2))
    assert len({alert.data.incident for alert in events(bus)}) == 9


def test_one_worker_reads_every_partition_and_the_other_stands_by(bus, config, broker):
    with closing(KafkaAdminClient(bootstrap_servers=broker.address)) as admin:
        admin.create_partitions({config.kafka.topic(Topic.SMART): 4})
    with closing(open_bus(config)) as wider:
        eventually(lambda: wider.partition_count(Topic.SMART) == 4)
        messages = numbers([(source, 2) for source in SOURCES])
        wider.publish(each._replace(partition=index % 4) for index, each in enumerate(messages))
    active, standby = worker(bus, config), worker(bus, config)
    with running(standby):
        with running(active):
            eventually(
                lambda: active.job.processor.totals == dict.fromkeys(SOURCES, 2) and standby.is_working
            )
            eventually(lambda: standby.job.processor.totals == {})
        eventually(lambda: standby.job.processor.totals == dict.fromkeys(SOURCES, 2))


def test_a_worker_that_lost_its_partition_cannot_publish_or_overwrite(bus, config):
    stale = worker(bus, config)
    eventually(lambda: stale.step() or stale.is_working, step=0)
    bus.publish(numbers([("a", 2)]))
    eventually(lambda: stale.step() or stale.job.processor.totals, step=0)
    stale._membership._consumer._coordinator.maybe_leave_group()  # as when its session runs out

    bus.publish(numbers([("a", 4)], start=1))
    with running(worker(bus, config)) as successor:
        eventually(lambda: successor.job.processor.totals == {"a": 6})

    (shard,) = stale.job.processor.sums
    stale.job.processor.observe([(shard, next(bus.read(Topic.SMART))[0], 1001)])
    with pytest.raises(Refused):
        stale._checkpoint()
    assert events(bus) == []
    with running(stale):  # it rejoins, finds that another has been there, and reads the state anew
        eventually(lambda: stale.job.processor.totals == {"a": 6})
    assert events(bus) == []


def test_state_outlives_the_groups_offsets(bus, config, broker):
    bus.publish(numbers([("a", 3), ("b", 2)]))
    with running(worker(bus, config)) as first:
        eventually(lambda: len(first.job.processor.totals) == 2)
    with closing(KafkaAdminClient(bootstrap_servers=broker.address)) as admin:
        admin.delete_groups([config.kafka.group("disks")])
    bus.publish(numbers([("a", 1)], start=2))
    with running(worker(bus, config)) as second:
        eventually(lambda: second.job.processor.totals == {"a": 4, "b": 2})
    assert [alert.data.status for alert in events(bus)] == ["firing", "resolved"]


@pytest.mark.parametrize("topic", [Topic.FRAMES, Topic.SMART])
def test_records_that_expire_unread_count_as_shed(bus, config, broker, topic):
    bus.publish(numbers([("a", 2)], topic))
    with running(worker(bus, config, topic)) as first:
        eventually(lambda: first.job.processor.totals)
    bus.publish(numbers([("a", 2)] * 5, topic, 1))
    home = TopicPartition(config.kafka.topic(topic), bus.partition_of(topic, b"a"))
    with closing(KafkaAdminClient(bootstrap_servers=broker.address)) as admin:
        admin.delete_records({home: 4})
    with running(worker(bus, config, topic)) as second:
        eventually(lambda: second.job.processor.totals == {"a": 6} and second.stats.shed)
    assert second.stats.shed == 3


def test_an_aborted_transaction_is_no_loss(bus, config, broker):
    with running(worker(bus, config)) as one:
        bus.publish(numbers([("a", 2)]))
        eventually(lambda: one.job.processor.totals)
        with closing(KafkaProducer(bootstrap_servers=broker.address, transactional_id="aborted")) as producer:
            producer.init_transactions()
            producer.begin_transaction()
            for _ in range(3):
                producer.send(config.kafka.topic(Topic.SMART), b"2", b"a").get(30)
            producer.abort_transaction()
        bus.publish(numbers([("a", 2)], start=1))
        eventually(lambda: one.stats.last_report["scored"] == 2)
    assert (one.job.processor.totals, one.stats.shed) == ({"a": 4}, 0)
