"""The queue before a processor: it makes batches, measures the lag, and sheds frames to catch up."""

from bisect import bisect_right
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

from monitor.engine.processor import BatchLimits
from monitor.model.topics import Offsets, Record

MAX_MARKS = 512


class Batch(NamedTuple):
    entries: list[tuple[Record, Any]]  # each with what `parse` made of it
    oldest_arrival: float


class Batcher:
    """One queue for all sources, flushed on count, bytes or the oldest record's age."""

    def __init__(self, limits: BatchLimits, parse: Callable[[Record], Any], decoders: int) -> None:
        self._limits, self._parse = limits, parse
        self._pool = ThreadPoolExecutor(decoders, "decode") if decoders else None
        self._queue: deque[tuple[Record, float, Callable[[], Any]]] = deque()
        self._bytes = 0

    def add(self, records: Iterable[Record], now: float) -> None:
        """Decoding starts at once, if there are threads for it."""
        for record in records:
            parsed = (
                self._pool.submit(self._parse, record).result if self._pool else partial(self._parse, record)
            )
            self._queue.append((record, now, parsed))
            self._bytes += len(record.value or b"")

    @property
    def room(self) -> int:
        """How many more records it takes: two batches, so that one decodes while the other is scored."""
        return 0 if self._bytes >= 2 * self._limits.bytes else 2 * self._limits.records - len(self._queue)

    def due_in(self, now: float) -> float:
        if not self._queue:
            return float("inf")
        if len(self._queue) >= self._limits.records or self._bytes >= self._limits.bytes:
            return 0
        return max(0, self._queue[0][1] + self._limits.delay - now)

    def take(self) -> Batch:
        batch = Batch([], self._queue[0][1])
        size = 0
        while self._queue and len(batch.entries) < self._limits.records and size < self._limits.bytes:
            record, _, parsed = self._queue.popleft()
            batch.entries.append((record, parsed()))
            size += len(record.value or b"")
        self._bytes -= size
        return batch

    def queued(self) -> Iterable[Record]:
        return (record for record, _, _ in self._queue)

    def first_offsets(self) -> dict[int, int]:
        """Of the records still queued, by partition."""
        return {record.partition: record.offset for record, _, _ in reversed(self._queue)}

    def drop_from(self, first: Record) -> None:
        """That record, and the later ones of its partition."""
        self._queue = deque(
            each
            for each in self._queue
            if each[0].partition != first.partition or each[0].offset < first.offset
        )
        self._bytes = sum(len(record.value or b"") for record in self.queued())

    def clear(self) -> None:
        self._queue.clear()
        self._bytes = 0

    def __len__(self) -> int:
        return len(self._queue)


class Lag:
    """Dates each offset by when the partition's end was first seen past it. No source's clock is trusted."""

    def __init__(self) -> None:
        self._marks: dict[int, list[tuple[int, float]]] = defaultdict(list)

    def mark(self, ends: Offsets, done: Offsets, now: float) -> None:
        for partition, end in ends.items():
            marks = [mark for mark in self._marks[partition] if done.get(partition, 0) < mark[0] <= end]
            if not marks or marks[-1][0] < end:
                marks.append((end, now))
            self._marks[partition] = marks if len(marks) <= MAX_MARKS else marks[::2]

    def waited(self, partition: int, offset: int, now: float) -> float:
        marks = self._marks[partition]
        index = bisect_right(marks, (offset, float("inf")))
        return now - marks[index][1] if index < len(marks) else 0

    def records(self, done: Offsets) -> int:
        return sum(max(0, self._marks[at][-1][0] - offset) for at, offset in done.items() if self._marks[at])


class Shedder:
    """Past the limit, cameras that have had more than their share give way. Past twice that, all do."""

    def __init__(self, max_lag: float) -> None:
        self._max_lag = max_lag
        self._admitted: Counter[bytes | None] = Counter()  # in this period
        self._total = 0
        self._period_start = float("-inf")

    def admits(self, record: Record, waited: float, now: float) -> bool:
        if record.replay:
            return True
        if now - self._period_start > self._max_lag:
            self._admitted.clear()
            self._total, self._period_start = 0, now
        had = self._admitted[record.key]
        above_its_share = had * len(self._admitted) > self._total
        # Whatever the lag, each camera gets its first frame of a period.
        if had and waited > self._max_lag * (1 if above_its_share else 2):
            return False
        self._admitted[record.key] += 1
        self._total += 1
        return True
