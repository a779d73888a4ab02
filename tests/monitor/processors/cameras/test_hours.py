"""Learned hours on simulated pictures. Ordinary walkers come after a made-up week of use by day."""

import pytest

from benchmarks.hours_simulated import at
from monitor.config.video import VideoConfig
from monitor.demo.simulated_cameras import SimulatedCamera
from monitor.model.scores import ScoreLog, Series
from monitor.processors.cameras.state import pack
from monitor.tuning.replay import replay_all
from pipelines.trigger import Persistence
from tests.monitor.processors.cameras.rig import Rig
from tests.pipelines.video.test_learned_hours import Site

BUSY, EMPTY = SimulatedCamera(), SimulatedCamera(traffic=0)


@pytest.fixture
def after_a_week(learned):
    stored = learned.stored | {"hours/lobby": pack(Site(7).hours.stored())}
    return lambda **video: Rig(stored, learned.now, time_zone="europe/berlin", **video)


def walk(rig, day, hour):
    start = rig.now
    return rig.play(4, clock=lambda time: at(day, hour) + time - start, lobby=BUSY)


def test_ordinary_walkers_fire_at_night_until_that_hour_is_called_normal(after_a_week):
    rig = after_a_week()
    assert "outlier firing" in walk(rig, 7, 3.2)
    alert = rig.alerts[0]
    assert alert.data.summary.endswith(
        "at 03:12; nothing has moved there between 19:00 and 08:00 in 7 earlier days: look at its picture."
    )
    assert alert.data.details["oddity"] == "hour"
    assert alert.data.score > alert.data.threshold
    assert rig.reports["lobby"]["week"][0][14] == [1, False]
    rig.order("normal", "lobby", alert)
    rig.tick()
    rig.restart()
    assert "outlier firing" not in walk(rig, 8, 3.2)
    assert "outlier firing" in walk(rig, 9, 1)


@pytest.mark.parametrize(("hour", "video"), [(14, {}), (3, {"learn_hours": False})])
def test_they_do_not_fire_by_day_or_when_it_is_turned_off(after_a_week, hour, video):
    assert walk(after_a_week(**video), 7, hour) == []


@pytest.mark.parametrize("frames", [1, 5])
def test_a_visit_on_a_slow_feed_is_one_incident_from_its_first_frame(after_a_week, frames):
    rig = after_a_week(frozen_after=None)
    rig.shard.scores = ScoreLog()
    for number, camera in enumerate([EMPTY] * 4 + [BUSY] * frames + [EMPTY] * 3):
        rig.feed([("lobby", at(7, 3) + 20 * number, camera.jpeg(7 + number))])
    rig.tick()
    first, last = rig.alerts
    assert (first.time.timestamp(), first.data.details["oddity"]) == (at(7, 3) + 80, "hour")
    assert last.data.status == "resolved"
    recorded = [Series.decode(message.value) for message in rig.shard.scores.take()]
    [tuned] = replay_all(recorded, lambda each: [(each.level, Persistence(wait, 2)) for wait in (5, 200)])
    live = [(first.time.timestamp(), last.time.timestamp())]
    assert [[(span.start, span.end) for span in tuned.spans(rule)] for rule in range(3)] == [live, live, []]


def test_relearning_and_erasing_forget_the_hours(after_a_week):
    for action in ("relearn", "erase"):
        rig = after_a_week()
        rig.order(action, "lobby")
        rig.tick()
        assert "hours/lobby" not in rig.stored


def test_a_wrong_time_zone_is_refused_with_the_likely_one():
    with pytest.raises(ValueError, match="did you mean `Europe/Berlin`"):
        VideoConfig(time_zone="Berlin")
