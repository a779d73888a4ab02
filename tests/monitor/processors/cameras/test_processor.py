"""Silence, clocks, bad input, limits, state, orders and reloads."""

import gc
import weakref
from threading import Event as Gate

import cv2
import numpy as np
import pytest

from monitor.demo.simulated_cameras import Event
from monitor.model.incidents import SPENT
from monitor.sources.video.footage import END
from pipelines.errors import BadInput
from pipelines.storage import Format
from pipelines.video import learning
from tests.monitor.processors.cameras.rig import EPOCH, INCIDENT, Rig, empty

QUIET, SUITCASE, INTRUDER = empty(), empty((Event.LEFT_OBJECT, 0)), empty((Event.INTRUDER, 0))
JPEG = QUIET.jpeg(0)


def test_silence_counts_only_while_caught_up_and_outlasts_a_restart(watching):
    rig = watching()
    assert rig.play(8, lobby=SUITCASE) == ["outlier firing"]
    assert rig.play(300, watched=0) == []
    assert rig.play(40) == ["outlier superseded", "silent firing"]
    rig.restart()
    assert rig.play(20) == []
    assert rig.play(8, lobby=QUIET) == ["silent recovered"]


def test_a_camera_that_never_sends_is_missed_until_it_is_retired():
    rig = Rig(cameras={"gate": {}, "doorbell": {"silent_after": None}})
    assert rig.play(40) == ["silent firing"]
    rig.order("retire", "gate")
    assert rig.play(5) == ["silent retired"]
    rig.restart()
    assert rig.play(60) == []


def test_a_slow_camera_is_not_silent_between_its_frames():
    rig = Rig(silent_after=100)
    for _ in range(3):
        rig.play(1, fps=1, lobby=QUIET)
        rig.play(89)
    rig.configure(silent_after=30)
    rig.restart()
    assert rig.play(300) == []
    assert rig.play(200) == ["silent firing"]


@pytest.mark.parametrize("says_so", [True, False])
def test_the_end_of_a_replay_ends_its_incident_and_is_no_silence(watching, says_so):
    rig = watching()
    frames = [("lobby", step / 5, SUITCASE.jpeg(step / 5)) for step in range(40)]
    rig.feed(frames + [("lobby", 8, END)] * says_so, replay=True)
    assert rig.play(1 if says_so else 35) == ["outlier firing", "outlier ended"]
    assert rig.play(60) == [] and rig.reports["lobby"]["state"] == "ended"


def test_a_camera_taken_out_of_the_config_is_retired_not_silent(watching):
    rig = watching(cameras={"lobby": {}})
    rig.play(2, lobby=QUIET)
    rig.configure(cameras={})
    rig.play(1, lobby=QUIET)
    assert rig.play(60) == [] and rig.reports["lobby"]["state"] == "retired"


@pytest.mark.parametrize("clock", [lambda t: t - 64, lambda t: EPOCH + t + 4e7, lambda t: EPOCH, int])
def test_a_wrong_clock_does_no_harm_once_corrected(watching, clock):
    rig = watching()
    assert rig.play(3, lobby=QUIET) + rig.play(6, clock=clock, lobby=QUIET) + rig.play(3, lobby=QUIET) == []
    assert rig.play(4, lobby=INTRUDER) + rig.play(6, lobby=QUIET) == INCIDENT


def test_a_clock_that_stands_still_is_not_taken_for_a_watched_camera():
    rig = Rig(silent_after=2)
    assert rig.play(14, fps=50, clock=lambda _: EPOCH, lobby=QUIET) == ["silent firing"]
    assert "stand still" in rig.shard.rejections[0][1]


def test_bad_records_are_set_aside_and_change_nothing(watching):
    bad = {
        "key": (None, EPOCH, JPEG),
        "UTF-8": (b"\xff", EPOCH, JPEG),
        "1 to 128": ("x" * 129, EPOCH, JPEG),
        "printable": ("a\nb", EPOCH, JPEG),
        "timestamp": ("lobby", 1e15, JPEG),
        "empty": ("lobby", EPOCH, None),
        "cut off": ("lobby", EPOCH, JPEG[: len(JPEG) // 2]),
        "neither": ("lobby", EPOCH, END),
        "limit": ("lobby", EPOCH, cv2.imencode(".png", np.zeros((4000, 4000), np.uint8))[1].tobytes()),
    }
    good = [("lobby", EPOCH + step / 5, INTRUDER.jpeg(step / 5)) for step in range(len(bad))]
    alone, mixed = watching(), watching()
    alone.feed(good)
    mixed.feed([frame for pair in zip(good, bad.values(), strict=True) for frame in pair])
    assert all(word in reason for word, (_, reason) in zip(bad, mixed.shard.rejections, strict=True))
    assert [result.score for result in mixed.results] == [result.score for result in alone.results]


def test_cameras_beyond_the_limit_are_refused_until_others_stop(watching):
    rig = watching(max_cameras=2, cameras={"listed": {}})
    rig.play(2, fps=1, a=QUIET, b=QUIET, listed=QUIET)
    assert {(record.key, "max_cameras" in why) for record, why in rig.shard.rejections} == {(b"b", True)}
    rig.configure(cameras={}, max_cameras=3)
    rig.play(40)
    rig.play(2, fps=1, b=QUIET)
    assert rig.reports["b"]["state"] == "learning" and "model/lobby" in rig.stored


def test_changing_names_leave_nothing_behind():
    rig, cameras = Rig(forget_after=60), weakref.WeakSet()
    for generation in range(6):
        rig.play(1, fps=1, **{f"{generation}-{number}": QUIET for number in range(4)})
        cameras.update(rig.processor._cameras())
        rig.play(80)
    gc.collect()
    assert not cameras and not rig.stored and not rig.site.open()


def test_a_successor_carries_on_an_incident_and_writes_only_what_changed(watching):
    rig = watching()
    rig.play(8, lobby=SUITCASE)
    rig.restart()
    assert rig.play(4, lobby=SUITCASE) == [] and "model/lobby" not in rig.written
    assert rig.play(8, lobby=QUIET) == ["outlier recovered"]
    assert rig.alerts[0].data.incident == rig.alerts[1].data.incident
    assert not [name for name in rig.written if not name.startswith("incident/")]
    assert all(len(entry) < 2**21 and b"JFIF" not in entry for entry in rig.stored.values())


def test_a_damaged_model_is_learned_anew(learned, caplog):
    rig = Rig(learned.stored | {"model/lobby": learned.stored["model/lobby"][:-9]})
    rig.play(3, lobby=QUIET)
    assert rig.reports["lobby"]["state"] == "learning" and "damaged" in caplog.text


def test_a_model_from_a_later_release_is_not_overwritten(learned):
    with pytest.raises(BadInput, match="upgrade"):
        Rig(learned.stored | {"model/lobby": Format("camera model", 3).pack({}, {})})


def test_training_is_one_at_a_time_and_stalls_nobody(learned, monkeypatch):
    gate, begun, train = Gate(), [], learning.train
    monkeypatch.setattr(
        learning, "train", lambda sample, previous: (begun.append(1), gate.wait(), train(sample))[2]
    )
    rig = Rig(learned.stored, learned.now, inline=False, learn_for=10)
    rig.play(20, fps=2, a=QUIET, b=QUIET)
    assert rig.play(4, lobby=INTRUDER) == ["outlier firing"] and len(begun) == 1
    gate.set()
    while not {"model/a", "model/b"} <= rig.stored.keys():
        rig.play(1, watched=0)
        Gate().wait(0.05)


@pytest.mark.parametrize(
    ("pinned", "sight", "other"), [(True, SUITCASE, INTRUDER), (False, INTRUDER, SUITCASE)]
)
def test_normal_excuses_that_sight_alone_after_a_restart_until_undone(
    watching, model_file, pinned, sight, other
):
    rig = watching(model=model_file if pinned else None)

    def show(camera):
        return rig.play(8, lobby=camera) + rig.play(9, lobby=QUIET)

    assert show(sight) == INCIDENT
    rig.restart()
    rig.order("normal", "lobby", rig.alerts[0])
    rig.tick()
    rig.restart()
    assert show(sight) == []
    assert show(other) == INCIDENT
    rig.order("normal", "lobby", rig.alerts[0], undone=True)
    assert rig.play(8, lobby=sight) == ["outlier firing"]


def test_normal_ends_an_open_incident(watching):
    rig = watching()
    rig.play(8, lobby=SUITCASE)
    rig.order("normal", "lobby", rig.alerts[0])
    assert rig.play(30, lobby=SUITCASE) == ["outlier accepted"]


def test_a_room_that_is_dark_by_night_can_be_called_normal(watching):
    rig, dark = watching(learn_for=10), empty((Event.COVER, 0))

    def night():
        return rig.play(24, fps=2, lobby=dark) + rig.play(10, fps=2, lobby=QUIET)

    rig.play(2, lobby=QUIET)
    assert night() == ["covered firing", "covered recovered"]
    rig.order("normal", "lobby", rig.alerts[0])
    rig.tick()
    rig.restart()
    assert night() + night() == []
    rig.order("normal", "lobby", rig.alerts[0], undone=True)
    assert night()[0] == "covered firing"


@pytest.mark.parametrize(
    ("action", "reason", "state", "kept"),
    [
        ("relearn", "relearning", "learning", {"camera", "sights"}),
        ("retire", "retired", "retired", {"background", "camera", "model", "sights"}),
        ("erase", "retired", "erased", set()),
    ],
)
def test_orders_end_the_incident(watching, action, reason, state, kept):
    rig = watching()
    rig.play(8, lobby=SUITCASE)
    rig.order(action, "lobby")
    assert rig.play(20) == [f"outlier {reason}"]
    assert rig.reports["lobby"]["state"] == state
    assert {name.split("/")[0] for name in rig.stored.keys() - {SPENT}} - {"hours"} == kept
    assert bool(rig.previews["lobby"]) == (action != "erase")


def test_a_reload_changes_the_rule_and_keeps_model_and_incident(watching, model_file, tmp_path):
    rig = watching(cameras={"lobby": {"labels": {"zone": "public"}}})
    rig.play(8, lobby=SUITCASE)
    (tmp_path / "broken").write_bytes(model_file.read_bytes()[:999])
    with pytest.raises(BadInput, match="broken"):
        rig.configure(model=tmp_path / "broken", threshold=900)
    rig.configure(model=model_file, false_alerts_per_day=5)
    assert rig.play(4, lobby=SUITCASE) == [] and rig.reports["lobby"]["pinned"]
    rig.configure(model=None, overrides=[{"match": {"zone": "public"}, "threshold": 900}])
    assert rig.play(10, lobby=SUITCASE) == ["blind firing", "outlier recovered"]
    assert rig.reports["lobby"].items() >= {"state": "watching", "threshold": 900, "pinned": False}.items()
