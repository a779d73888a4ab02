"""One shard's state in a compacted topic.

A checkpoint writes its changed entries and a manifest under keys that nobody has used before, so a stale
worker can overwrite nothing. It counts once the group has committed its name, which the broker allows only
to a current member. Only then are the keys that it replaces deleted.
"""

import logging
import re
import secrets
import shlex
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace

import orjson

from monitor.bus.interface import Bus, is_same_topic
from monitor.model.incidents import ENTRY_PREFIX
from monitor.model.state import UnreadableEntry, decoding
from monitor.model.topics import Message, Topic, records
from pipelines.errors import BadInput

FORMAT = 2  # 0.1.0 wrote 1. It stops at a manifest of 2, before it can misread any entry
MANIFEST = ""  # its entry name
KEY = re.compile(r"\d+-\w+/\d+/.*", re.DOTALL)  # after the prefix
log = logging.getLogger(__name__)


@dataclass
class Manifest:
    offsets: list[tuple[int, int]] = field(default_factory=list)  # of the input, by partition
    orders: int = 0  # the next offset on the control topic
    pending: float | None = None  # when this checkpoint's events went into the outbox topic
    lineage: dict[str, int] = field(default_factory=dict)  # each past owner's last committed checkpoint
    deleted: list[str] = field(default_factory=list)  # keys whose tombstones may be unwritten
    topic_ids: dict[str, str] = field(default_factory=dict)  # of `input`, `control` and `open`
    partitions: int = 0  # the most that the input has ever had
    hand_overs: list[str] = field(default_factory=list)  # that may be unpublished
    withheld: list[str] = field(default_factory=list)  # sources whose events may yet change, or be taken back
    format: int = FORMAT

    @classmethod
    def decode(cls, value: bytes) -> "Manifest":
        fields = orjson.loads(zlib.decompress(value))
        if fields["format"] not in (1, FORMAT):
            raise BadInput(f"it has format {fields['format']}; this oddwatch reads 1 and {FORMAT}")
        return cls(**fields)

    def says_the_same(self, other: "Manifest") -> bool:
        """Apart from which keys count."""
        own, others = (
            (dict(m.offsets), m.orders, m.pending, m.topic_ids, m.partitions, m.hand_overs, m.withheld)
            for m in (self, other)
        )
        return own == others


class CheckpointStore:
    """A key is `<prefix><epoch>-<token>/<sequence>/<entry name>`; the middle part names a checkpoint."""

    def __init__(self, bus: Bus, topic: Topic, partition: int, prefix: str) -> None:
        self._bus = bus
        self.topic, self.partition, self.prefix = topic, partition, prefix
        self.topic_id = bus.topic_id(topic)
        self.checkpoint = ""
        self.manifest = Manifest()
        self._owner = ""
        self._sequence = 0
        self._written: dict[str, str] = {}  # the checkpoint that last wrote each entry
        self._orphans: list[str] = []
        self._deleted: list[str] = []

    def recover(self, committed: str | None, input_id: str) -> dict[str, bytes]:
        """The entries as of the `committed` checkpoint. A shard without a partition has None."""
        # Partitions that are added to the state topic change where a shard belongs, but not where it is.
        stored = self._scan(self.partition)
        if not stored and self._bus.partition_count(self.topic) > 1:
            stored = self._scan(None)
        manifests = {key[:-1]: self._manifest(key, stored[key]) for key in stored if _entry(key) == MANIFEST}
        if committed and committed in manifests:
            self.checkpoint = committed
        elif manifests:  # the broker forgets an idle group's offsets, and an operator may reset them
            self.checkpoint = max(
                manifests, key=lambda name: (_progress(manifests[name], input_id), age(name))
            )
            if committed is not None:
                log.warning("%s has no committed checkpoint; taking the furthest one", self.prefix)
        elif committed and stored:
            log.warning("%s has lost its manifest; taking the entries that are left", self.prefix)
            self.checkpoint = committed
            manifests[committed] = Manifest(orders=self._bus.ends(Topic.CONTROL)[0], lineage=_lineage(stored))
        self.manifest = manifests.get(self.checkpoint, Manifest())
        self._owner = f"{max((age(key)[0] for key in stored), default=0) + 1}-{secrets.token_hex(3)}"

        deleted = set(self.manifest.deleted)
        for key in sorted(stored, key=age):
            owner, sequence, name = key.split("/", 2)
            if key not in deleted and int(sequence) <= self.manifest.lineage.get(owner, 0):
                self._written[name] = f"{owner}/{sequence}"
        live = {name: stored.pop(f"{checkpoint}/{name}") for name, checkpoint in self._written.items()}
        self._orphans = list(stored)
        self._deleted = [key for key in stored if key in deleted]
        live.pop(MANIFEST, None)
        return live

    @property
    def sources(self) -> set[str]:
        """Those that it has entries of."""
        return set(map(source_of, self._written)) - {""}

    def stage(
        self, changes: Mapping[str, bytes | None], manifest: Manifest
    ) -> tuple[list[Message], list[Message]]:
        """Moves on to the next checkpoint: what to write before its commit (the manifest last), and after."""
        self._sequence += 1
        self.checkpoint = f"{self._owner}/{self._sequence}"
        replaced, self._orphans = self._orphans, []
        deleted, self._deleted = self._deleted, []
        for name, value in (*changes.items(), (MANIFEST, b"")):
            if earlier := self._written.pop(name, None):
                replaced.append(f"{earlier}/{name}")
                if value is None:
                    deleted.append(replaced[-1])
            if value is not None:
                self._written[name] = self.checkpoint
        self.manifest = replace(manifest, lineage=self._next_lineage(), deleted=deleted)
        entries = {**changes, MANIFEST: zlib.compress(orjson.dumps(asdict(self.manifest)))}
        writes = [
            self._message(f"{self.checkpoint}/{name}", v) for name, v in entries.items() if v is not None
        ]
        return writes, [self._message(key, None) for key in replaced]

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Adds the topic, the key and the remedy to the error of an entry that cannot be decoded."""
        try:
            yield
        except UnreadableEntry as error:
            key = f"{self._written.get(error.name, self.checkpoint)}/{error.name}"
            raise self._unreadable(key, error.cause) from error

    def _manifest(self, key: str, value: bytes) -> Manifest:
        try:
            with decoding(MANIFEST):
                return Manifest.decode(value)
        except UnreadableEntry as error:
            raise self._unreadable(key, error.cause) from error

    def _unreadable(self, key: str, cause: str) -> BadInput:
        return BadInput(
            f"cannot read the key {self.prefix}{key} in partition {self.partition} of the topic "
            f"{self._bus.name_of(self.topic)}: {cause}. If a later oddwatch wrote it, run that version. "
            "Otherwise restore the topic from a backup, or delete that key and lose what it held: "
            f"oddwatch repair --delete-key {shlex.quote(self.prefix + key)}"
        )

    def _next_lineage(self) -> dict[str, int]:
        lineage = self.manifest.lineage
        if self._sequence == 1:  # forget the owners of whom no entry is left
            remembered = {checkpoint.partition("/")[0] for checkpoint in self._written.values()}
            lineage = {owner: last for owner, last in lineage.items() if owner in remembered}
        return lineage | {self._owner: self._sequence}

    def _scan(self, partition: int | None) -> dict[str, bytes]:
        stored: dict[str, bytes] = {}
        prefix = self.prefix.encode()
        for record in records(self._bus.read(self.topic, partition=partition)):
            if record.key and record.key.startswith(prefix):
                self.partition = record.partition
                key = record.key[len(prefix) :].decode(errors="replace")
                if record.value is None:
                    stored.pop(key, None)
                else:
                    stored[key] = record.value
        for key in stored:
            if not KEY.fullmatch(key):
                raise self._unreadable(key, "no checkpoint has such a key")
        return stored

    def _message(self, key: str, value: bytes | None) -> Message:
        return Message(self.topic, f"{self.prefix}{key}".encode(), value, partition=self.partition)


def split_key(key: bytes) -> tuple[str, str]:
    """The checkpoint and entry name in a state topic's key, for readers that only display state."""
    parts = key.decode(errors="replace").split("/", 4)  # job, shard, owner, sequence, name
    return "/".join(parts[2:4]), "".join(parts[4:])


def source_of(entry_name: str) -> str:
    """Entries are called `<kind>/<source>`, and those of incidents `incident/<kind>/<source>`."""
    return entry_name.removeprefix(ENTRY_PREFIX).partition("/")[2]


def _entry(key: str) -> str:
    return key.split("/", 2)[2]


def age(key: str) -> tuple[int, int]:
    owner, sequence, *_ = key.split("/", 2)
    return int(owner.partition("-")[0]), int(sequence)


def _lineage(keys: Iterable[str]) -> dict[str, int]:
    """Under which all of these keys count."""
    return {key.partition("/")[0]: age(key)[1] for key in sorted(keys, key=age)}


def _progress(manifest: Manifest, input_id: str) -> tuple[bool, int]:
    is_current = is_same_topic(manifest.topic_ids.get("input", ""), input_id)
    return is_current, sum(offset for _, offset in manifest.offsets)
