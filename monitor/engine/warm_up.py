"""After a takeover, shows the processor each source's last records again, so that it sees from the start."""

from collections import deque
from collections.abc import Callable
from itertools import chain, takewhile

from monitor.bus.interface import Bus
from monitor.engine.outbox import PartitionState
from monitor.engine.processor import Job
from monitor.model.topics import Record, Topic, records
from pipelines.errors import BadInput


def warm_up(
    bus: Bus, job: Job, state: PartitionState, offset: int, parse: Callable[[Record], object]
) -> None:
    """With what precedes that offset. A source that sends less often than the others gets fewer records."""
    assert isinstance(job.topic, Topic)
    partition = state.shard.number
    last = {source.encode(): deque[Record](maxlen=job.warm_up) for source in state.checkpoints.sources}
    if last and offset:
        recent = bus.read(job.topic, start={partition: offset - job.warm_up * len(last)}, partition=partition)
        for record in takewhile(lambda each: each.offset < offset, records(recent)):
            if record.key in last:
                last[record.key].append(record)
    chosen, size = sorted(chain(*last.values())), job.batch.records
    for first in range(0, len(chosen), size):
        parsed = ((state.shard, record, parse(record)) for record in chosen[first : first + size])
        job.processor.warm_up([entry for entry in parsed if not isinstance(entry[2], BadInput)])
