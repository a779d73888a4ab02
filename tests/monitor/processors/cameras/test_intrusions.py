"""Intrusion incidents: from made-up sightings, and then from simulated frames."""

from datetime import timedelta

import cv2
import numpy as np
import pytest

from monitor.config.video import CameraConfig
from monitor.demo.simulated_cameras import Event, SimulatedCamera, Staged
from monitor.engine.processor import Shard
from monitor.model.alerts import Reason
from monitor.model.arming import Arming
from monitor.model.incidents import Incidents
from monitor.model.topics import Record
from monitor.processors.cameras.intrusions import Intrusions
from monitor.processors.cameras.namer import Namer
from pipelines.video.objects import Found
from pipelines.video.observation import Sighting
from tests.monitor.processors.cameras.rig import EPOCH, Rig
from tests.monitor.samples import NOON, order

JPEG = cv2.imencode(".jpg", np.zeros((36, 64, 3), np.uint8))[1].tobytes()
LEFT, RIGHT = (0.1, 0.4, 0.2, 0.8), (0.7, 0.4, 0.8, 0.8)
AT_EDGE = (0, 0.4, 0.05, 0.8)
RIGHT_HALF = [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]
ALWAYS = {"armed": "always"}


class Yard:
    def __init__(self, zones, find=None, start=NOON, shard=None):
        self.shard, self.namer, self.start, self.frames = shard or Shard(), Namer(find), start.timestamp(), 0
        self.intrusions = Intrusions("yard", self.shard, self.namer)
        self.intrusions.configure(CameraConfig(zones=zones), self.start)

    def show(self, seconds, *boxes):
        for _ in range(round(seconds * 5)):
            sightings = [Sighting(number, box, 0.0, is_real=True) for number, box in enumerate(boxes)]
            frame = Record(0, 0, b"yard", JPEG, self.start + self.frames / 5, True)
            self.intrusions.see(frame, self.frames / 5, 0.2, sightings)
            self.frames += 1
        return self

    def events(self):
        self.namer.settle()
        return [
            (round(each.time.timestamp() - self.start, 1), each.zone, each.data.reason or each.data.summary)
            for each in self.shard.incidents.take_events()
        ]


def test_each_armed_zone_has_its_own_incident():
    yard = Yard({"all": ALWAYS, "gate": ALWAYS | {"area": RIGHT_HALF}, "shed": {}})
    assert yard.show(1, LEFT).show(1, RIGHT).show(3).events() == [
        (0, "all", "yard shows something in the armed zone all: look at its picture."),
        (1, "gate", "yard shows something in the armed zone gate: look at its picture."),
        (4, "all", "recovered"),
        (4, "gate", "recovered"),
    ]


def test_hours_go_by_the_frames_and_their_end_is_no_recovery():
    yard = Yard({"all": {"armed": "daily 11:00-12:00 UTC"}}, start=NOON - timedelta(seconds=2))
    assert [(time, what[:8]) for time, _, what in yard.show(9, LEFT).events()] == [
        (0, "yard sho"),
        (2, "disarmed"),
    ]
    yard.shard.arming = Arming([order("arm")])
    assert len(yard.show(1, LEFT).events()) == 1


def test_loitering_is_said_so_and_outlasts_a_restart():
    zones = {"all": ALWAYS | {"dwell": "10s"}}
    yard = Yard(zones).show(9, LEFT).show(6).show(11, LEFT)
    assert yard.events() == [
        (25, "all", "yard shows something staying in the armed zone all for 10 s: look at its picture.")
    ]
    after = Yard(
        zones,
        start=NOON + timedelta(seconds=30),
        shard=Shard(incidents=Incidents(yard.shard.incidents.changes())),
    )
    assert after.show(2).show(20, LEFT).events() == []
    assert after.show(3).events() == [(24, "all", "recovered")]


@pytest.mark.parametrize("stops", [False, True])
def test_a_glimpse_at_the_edge_is_raised_although_it_goes_or_the_camera_stops(stops):
    yard = Yard({"all": ALWAYS}).show(0.2, (0, 0.4, 0.05, 0.8)).show(0.2, (0, 0.4, 0.1, 0.8))
    assert yard.events() == []
    yard.intrusions.end(yard.start + 1, Reason.SUPERSEDED) if stops else yard.show(0.2)
    assert [time for time, *_ in yard.events()] == [0.2, 1][: 1 + stops]


@pytest.fixture
def glimpsed():
    """A rig that has stored all it knows, while an alert waits for its intruder to come into view."""
    rig = Rig(zones={"all": ALWAYS})
    rig.play(1, yard=SimulatedCamera("yard", traffic=0))
    frame, thing = Record(0, 0, b"yard", JPEG, EPOCH + 1), Sighting(0, AT_EDGE, 0.0, is_real=True)
    rig.processor.camera("yard").intrusions.see(frame, 1, 0.2, [thing])
    assert rig.play(1) == []
    return rig


@pytest.mark.parametrize("how", ["stop", "move", "crash"])
def test_a_glimpse_at_the_edge_is_raised_once_although_its_worker_lets_go(glimpsed, how):
    rig = glimpsed
    if how == "stop":
        rig.processor.flush()
    elif how == "move":
        new = Rig(now=rig.now, zones={"all": ALWAYS})
        new.processor.inherit(new.shard, "yard", rig.stored)
        assert new.play(1) == []
        rig.processor.hand_over(rig.shard, "yard")
    else:
        rig.restart()
    assert rig.play(1) == ["intrusion firing"]
    [alert] = rig.alerts
    assert (alert.time.timestamp(), alert.zone, alert.data.box) == (EPOCH + 1, "all", AT_EDGE)
    assert bool(alert.data.thumbnail) is (how != "crash")
    assert "glimpses/yard" not in rig.stored


def test_a_stored_glimpse_in_a_zone_that_is_gone_is_dropped(glimpsed):
    assert Rig(glimpsed.stored, glimpsed.now).play(1) == []


def test_a_cat_is_ignored_at_one_look_but_not_the_person_after_it():
    looks = []

    def find(image):
        looks.append(image)
        return [Found("cat", 0.99, LEFT), Found("person", 0.99, RIGHT)][: len(looks)]

    yard = Yard({"all": ALWAYS | {"ignore": "cat"}}, find).show(10, LEFT)
    assert (yard.events(), len(looks)) == ([], 1)
    assert yard.show(1, LEFT, RIGHT).events() == [
        (10, "all", "yard shows a person in the armed zone all: look at its picture.")
    ]


def test_an_intrusion_stands_ready_for_a_crash_until_it_is_known_to_be_a_cat():
    yard = Yard({"all": ALWAYS | {"ignore": "cat"}}, lambda image: [Found("cat", 0.99, LEFT)]).show(1, LEFT)
    incidents = yard.shard.incidents
    assert [alert.zone for alert in incidents.events] == ["all"]
    assert all(incidents.changes().values())
    assert yard.intrusions.intruded == yard.events() == incidents.open() == []
    assert list(incidents.changes().values()) == [None]


@pytest.mark.parametrize("find", [None, lambda image: [], lambda image: [Found("cat", 0.6, LEFT)]])
def test_what_is_not_surely_a_cat_fires(find):
    assert len(Yard({"all": ALWAYS | {"ignore": "cat"}}, find).show(3, LEFT).events()) == 1


def test_a_zone_that_leaves_the_config_ends_its_incident():
    yard = Yard({"all": ALWAYS}).show(1, LEFT)
    yard.intrusions.configure(CameraConfig(), yard.start + 1)
    assert yard.show(1, LEFT).events()[1:] == [(1, None, "retired")]


def test_a_learning_camera_ignores_snow_but_not_who_comes_through_it():
    rig = Rig(zones={"all": ALWAYS})
    yard = SimulatedCamera("yard", [Staged(Event.SNOW, 1), Staged(Event.INTRUDER, 5)], traffic=0)
    assert rig.play(5, yard=yard) == []
    assert rig.play(2, yard=yard) == ["intrusion firing"]
    report = rig.reports["yard"]
    assert (report["state"], report["zones"], report["intruded"]) == ("learning", {"all": True}, ["all"])
    rig.order("retire", "yard")
    assert rig.play(1) == ["intrusion retired"]


def test_a_usual_walker_is_an_intruder_and_an_outlier_names_its_zone(watching):
    rig = watching(zones={"floor": ALWAYS})
    assert rig.play(4, lobby=SimulatedCamera(traffic=2)) == ["intrusion firing"]
    lobby = SimulatedCamera(events=[Staged(Event.INTRUDER, rig.now)], traffic=2)
    assert rig.play(4, lobby=lobby)[0] == "outlier firing"
    assert rig.alerts[1].zone == "floor"
    assert "in the zone floor" in rig.alerts[1].data.summary


def test_an_armed_zone_that_cannot_be_seen_into_is_a_fault():
    yard = Yard({"all": ALWAYS})
    yard.intrusions.see(Record(0, 0, b"yard", JPEG, yard.start, True), 0, 0.2, None)
    assert yard.intrusions.is_blind
    assert not yard.show(1).intrusions.is_blind


def test_a_worker_with_no_time_for_deep_looks_still_guards_an_armed_zone(monkeypatch):
    monkeypatch.setattr("monitor.processors.cameras.look_budget.FAR_BEHIND", -1)
    rig = Rig(inline=False, cameras={"yard": {"zones": {"grounds": ALWAYS}}})
    assert rig.play(10, yard=SimulatedCamera("yard", [Staged(Event.INTRUDER, 5)], traffic=0)) == [
        "intrusion firing"
    ]
