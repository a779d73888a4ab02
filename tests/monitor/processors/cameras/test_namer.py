"""Names, with a real worker on the embedded bus. Each record opens an incident of the camera in its key."""

import threading
import time
from contextlib import closing
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from monitor.bus.embedded import EmbeddedBus
from monitor.config.root import Config
from monitor.config.video import VideoConfig
from monitor.engine.processor import BatchLimits, Job, Processor, Shard
from monitor.engine.worker import Worker
from monitor.model.alerts import Finding, Kind, Reason, Severity
from monitor.model.orders import OrderBook
from monitor.model.topics import Message, Record, Topic, records
from monitor.offline.video import fetch_weights
from monitor.processors.cameras import namer as module
from monitor.processors.cameras.namer import PATIENCE, Namer
from monitor.views.alerts import open_incidents
from pipelines.device import choose_device
from pipelines.video import weights
from pipelines.video.object_detector import ObjectDetector
from pipelines.video.objects import Found, within
from tests.harness import eventually
from tests.monitor.engine.toy import events, running

BOX, OUTLIER = (0.4, 0.2, 0.7, 0.9), Kind.CAMERA_OUTLIER
INPUT = Topic.FRAMES
PERSON = Found("person", 0.99, BOX)
WHITE = cv2.imencode(".jpg", np.full((120, 160, 3), 255, np.uint8))[1].tobytes()


class Firing(Processor):
    def __init__(self, namer, mask=()):
        self.namer, self.mask, self.seen = namer, mask, []
        self.collect, self.holds_events, self.complete_events = (
            namer.collect,
            namer.holds_events,
            namer.settle,
        )

    def observe(self, batch):
        for shard, record, _ in batch:
            name = record.key.decode()
            finding = Finding(severity=Severity.WARNING, summary=f"{name} shows something unusual.", box=BOX)
            with self.namer.naming(shard.incidents, record, self.mask):
                shard.incidents.fire(OUTLIER, name, record.time, finding)
            self.seen.append(name)


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    """A busy machine must not make an answer late."""
    monkeypatch.setattr(module, "PATIENCE", 200)


@pytest.fixture
def bus(tmp_path):
    with closing(EmbeddedBus(Config(data_dir=tmp_path))) as bus:
        yield bus


def worker(bus, processor):
    job = Job("video", INPUT, Topic.VIDEO_STATE, processor, BatchLimits(8, 2**20, 0), False)
    return Worker(job, bus, Config(), OrderBook())


def send(bus, *cameras):
    bus.publish(Message(INPUT, name.encode(), WHITE, 1_800_000_000) for name in cameras)


def fired(namer, frame=WHITE, mask=(), camera="yard"):
    shard, processor = Shard(), Firing(namer, mask)
    processor.observe([(shard, Record(0, 0, camera.encode(), frame, 0), None)])
    return shard.incidents


def summary(namer, **how):
    incidents = fired(namer, **how)
    namer.settle()
    return incidents.events[0].data.summary


def test_scoring_goes_on_while_an_alert_waits_for_its_name(bus):
    may_answer = threading.Event()
    processor = Firing(Namer(lambda image: [PERSON] * may_answer.wait(100)))
    with running(worker(bus, processor)):
        for camera in ("yard", "gate"):
            send(bus, camera)
            eventually(lambda camera=camera: camera in processor.seen, step=0.01)
        assert not events(bus)
        may_answer.set()
        eventually(lambda: len(events(bus)) == 2, step=0.01)
    assert [alert.data.summary for alert in events(bus)] == ["yard shows a person.", "gate shows a person."]
    assert dict(events(bus)[0].data.objects[0]) == PERSON._asdict()
    assert "a person" in str(open_incidents(bus))


@pytest.mark.parametrize("round_takes", [0.1, 0.45])
def test_a_detector_that_hangs_holds_no_alert_for_two_seconds(bus, monkeypatch, round_takes):
    """On a made-up clock, with a new alert in every round of the worker."""
    monkeypatch.setattr(module, "PATIENCE", PATIENCE)
    now, over, published = 0.0, threading.Event(), {}
    clock = SimpleNamespace(monotonic=lambda: now, time=time.time, process_time=lambda: 0)
    for user in ("monitor.engine.worker", module.__name__):
        monkeypatch.setattr(f"{user}.time", clock)
    one = worker(bus, Firing(Namer(lambda image: [PERSON] * over.wait(200))))
    one.step()
    while (now := now + round_takes) < 6:
        send(bus, str(now))
        one.step()
        published = {float(alert.subject): now for alert in events(bus)} | published
    over.set()
    assert len(published) >= 4 / round_takes - 1
    assert PATIENCE <= max(at - raised for raised, at in published.items()) <= 2
    assert not any(alert.data.objects for alert in events(bus))


@pytest.mark.parametrize("was_named", [False, True])
def test_a_worker_that_dies_while_an_alert_waits_or_just_after_leaves_it_to_the_next(bus, was_named):
    """The embedded bus has let go of the frame by then."""
    may_answer = threading.Event()
    dying = worker(bus, Firing(Namer(lambda image: [PERSON] * may_answer.wait(200))))
    send(bus, "yard")
    eventually(lambda: dying.step() or list(records(bus.read(Topic.OUTBOX))), step=0)
    assert not events(bus)
    may_answer.set()
    if was_named:
        eventually(lambda: dying.step() or events(bus), step=0)
    with running(worker(bus, Firing(Namer()))) as successor:
        eventually(lambda: len(events(bus)) > was_named, step=0.01)
    [standing] = successor._owned.states[0].shard.incidents.open()
    summaries = {alert.data.summary for alert in [*events(bus), standing]}
    assert summaries == {"yard shows a person." if was_named else "yard shows something unusual."}


@pytest.mark.parametrize(("reason", "has_objects"), [(Reason.RECOVERED, True), (Reason.RETIRED, False)])
def test_an_incident_that_ends_before_its_name_comes(reason, has_objects):
    namer = Namer(lambda image: [PERSON])
    incidents = fired(namer)
    incidents.resolve(OUTLIER, "yard", 1, reason)
    namer.settle()
    firing, resolved = (alert.data for alert in incidents.events)
    assert firing.objects
    assert "is over" in resolved.summary
    assert bool(resolved.objects) is has_objects


def test_the_name_of_a_camera_stays_as_it_is():
    assert summary(Namer(lambda image: [PERSON]), camera="something") == "something shows a person."


def test_the_detector_does_not_see_masked_areas():
    namer = Namer(lambda image: [PERSON] * bool(image.any()))
    assert "person" in summary(namer)
    assert "person" not in summary(namer, mask=[[(0, 0), (1, 0), (1, 1), (0, 1)]])


def test_a_detector_that_fails_once_names_the_next_alert():
    answers = [[PERSON], None]
    namer = Namer(lambda image: list(answers.pop()))
    assert [summary(namer), summary(namer)] == ["yard shows something unusual.", "yard shows a person."]


def test_missing_weights_are_logged_once_and_stop_nothing(tmp_path, monkeypatch, caplog):
    monkeypatch.delenv("ODDWATCH_NAMES")
    namer = Namer.of(VideoConfig(weights=tmp_path))
    assert summary(namer) == summary(namer) == "yard shows something unusual."
    assert caplog.text.count("facebook--detr-resnet-50 does not hold") == 1


@pytest.mark.parametrize(("video", "frames"), [({}, 0), ({"object_model": None}, 1)])
def test_nothing_is_loaded_without_frames_or_when_turned_off(video, frames, monkeypatch):
    monkeypatch.delenv("ODDWATCH_NAMES")
    before = set(threading.enumerate())
    namer = Namer.of(VideoConfig(**video))
    for _ in range(frames):
        fired(namer)
    assert not namer.holds_events()
    assert set(threading.enumerate()) <= before


def test_the_default_model_names_a_real_visitor_and_nothing_in_the_empty_room(real_data, monkeypatch):
    monkeypatch.delenv("ODDWATCH_NAMES")
    clip = cv2.VideoCapture(str(real_data / "video/scenes/visitors/test/1.mp4"))
    frames = [clip.read()[1] for _ in range(51)]
    namer = Namer.of(VideoConfig())
    summaries = [summary(namer, frame=cv2.imencode(".jpg", frames[n])[1].tobytes()) for n in (50, 10)]
    assert summaries == ["yard shows a person.", "yard shows something unusual."]


def test_a_folder_of_weights_holds_the_detector(tmp_path, monkeypatch):
    monkeypatch.delenv("ODDWATCH_NAMES")
    fetched = list(fetch_weights(tmp_path, VideoConfig().object_model))
    assert fetched[-1] == tmp_path / "facebook--detr-resnet-50"
    monkeypatch.setattr(weights, "_download", None)
    find = ObjectDetector(VideoConfig().object_model, tmp_path, choose_device("cpu"))
    assert within(find(np.full((90, 160, 3), 128, np.uint8)), (0, 0, 1, 1)) == []
