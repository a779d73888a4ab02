"""Whatever has happened to a camera, it sees the next intruder, or says that it cannot."""

from dataclasses import replace
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from benchmarks.camera_soak import Soak, totals
from monitor.demo.simulated_cameras import Event
from monitor.model.alerts import Kind
from pipelines.video import learning, self_test
from pipelines.video.model import CameraModel
from pipelines.video.weights import DINO, RESNET
from tests.monitor.processors.cameras.rig import EPOCH, INCIDENT, Rig, empty, lobby, picture, showing


def threshold(rig):
    return rig.reports["lobby"]["threshold"]


def firing(rig, kind=Kind.CAMERA_OUTLIER):
    return [alert.data for alert in rig.alerts if alert.type == kind and alert.data.status == "firing"]


def test_beside_a_standing_thing_each_event_is_its_own_incident_and_only_that_thing_is_accepted(
    watching, monkeypatch
):
    monkeypatch.setattr(learning, "REFINE_EVERY", 10)
    rig = watching(accept_after=30, learn_for=20)
    camera = empty((Event.LEFT_OBJECT, 66), *((Event.INTRUDER, at, at + 4) for at in (88, 98, 134)))
    assert rig.play(22, lobby=camera) == ["outlier firing"]
    before, model = threshold(rig), rig.stored["model/lobby"]
    assert rig.play(10, lobby=camera) == INCIDENT
    assert sorted(rig.play(36, lobby=camera)) == ["outlier accepted", *INCIDENT]
    assert rig.play(12, lobby=camera) == INCIDENT
    assert threshold(rig) <= before and rig.stored["model/lobby"] != model
    assert [each.details["oddity"] for each in firing(rig)] == ["staying", *["movement"] * 3]


def test_an_intruder_who_comes_with_the_light_is_a_warning_and_is_not_learned(watching):
    rig = watching(learn_for=20)
    camera = empty((Event.LIGHTS_OFF, 66), (Event.INTRUDER, 66, 80), (Event.INTRUDER, 104, 108))
    alerts = rig.play(38, lobby=camera)
    assert sorted(alerts) == [*INCIDENT, "scene_changed accepted", "scene_changed firing"]
    assert firing(rig)[0].severity == "warning"
    assert rig.play(12, lobby=camera) == INCIDENT


def test_tampering_is_a_warning_with_pictures_of_before_and_after(watching):
    rig = watching()
    rig.play(36, lobby=empty((Event.COVER, 72, 84), (Event.MOVED, 84)))
    (covered,), (turned,) = firing(rig, Kind.CAMERA_COVERED), firing(rig, Kind.CAMERA_SCENE_CHANGED)
    assert covered.severity == turned.severity == "warning"
    (before, dark), (same, _) = (np.hsplit(picture(each.thumbnail), 2) for each in (covered, turned))
    assert dark.mean() < 40 < before.mean() == pytest.approx(same.mean(), abs=2)


def test_every_short_cover_is_told_and_resolves(watching):
    rig, camera = watching(), empty(*((Event.COVER, at, at + 12) for at in (66, 92, 118)))
    assert rig.play(80, fps=2, lobby=camera) == ["covered firing", "covered recovered"] * 3


def test_normal_approves_the_cover_that_it_names(watching):
    rig, dark = watching(learn_for=10), empty((Event.COVER, 0))
    white = showing(lambda time: 255 - dark.frame(time))

    def cover(camera):
        return rig.play(14, fps=2, lobby=camera) + rig.play(12, fps=2, lobby=empty())

    rig.play(2, lobby=empty())
    assert cover(dark) + cover(white) == ["covered firing", "covered recovered"] * 2
    rig.order("normal", "lobby", rig.alerts[0])
    assert (cover(dark), cover(white)[:1]) == ([], ["covered firing"])


def test_undo_restores_the_alerts_though_the_camera_was_trained_meanwhile(watching):
    rig, intruder = watching(learn_for=10), empty((Event.INTRUDER, 0))
    assert rig.play(5, lobby=intruder) + rig.play(5, lobby=empty()) == INCIDENT
    rig.order("normal", "lobby", rig.alerts[0])
    model = rig.stored["model/lobby"]
    assert rig.play(5, lobby=intruder) + rig.play(64, fps=2, lobby=empty()) == []
    assert rig.stored["model/lobby"] != model
    rig.order("normal", "lobby", rig.alerts[0], undone=True)
    assert rig.play(4, lobby=intruder) == ["outlier firing"]


def test_a_fast_replay_waits_for_its_training():
    rig, camera = Rig(inline=False, learn_for=12), empty((Event.INTRUDER, 26, 30))
    for start in range(0, 180, 30):
        rig.feed([("lobby", EPOCH + n / 5, camera.jpeg(n / 5)) for n in range(start, start + 30)], True)
    assert rig.play(1) == INCIDENT


def test_restarts_stop_neither_the_first_learning_nor_later_training():
    rig, models = Rig(learn_for=24), []
    for _ in range(4):
        rig.play(20, fps=2, lobby=empty())
        models.append(rig.stored.get("model/lobby"))
        rig.restart()
    assert models[0] is None and models[2] and not rig.alerts
    assert not [name for name in rig.stored if name.startswith("sample")]
    rig.play(44, fps=2, lobby=empty())
    assert rig.stored["model/lobby"] != models[2]


@pytest.mark.parametrize("frames", [1, 2])
def test_a_flash_or_a_damaged_frame_raises_nothing(watching, frames):
    camera, blocks = lobby(), np.random.default_rng(0).integers(0, 255, (7, 24, 3), np.uint8)

    def frame(time):
        pixels = camera.frame(time)
        if 0 <= round(5 * (time - 67)) < frames:
            pixels = cv2.convertScaleAbs(pixels, alpha=2.5)
        if 0 <= round(5 * (time - 73)) < frames:
            pixels[104:] = cv2.resize(blocks, (384, 112), interpolation=cv2.INTER_NEAREST)
        return pixels

    assert watching().play(18, lobby=showing(frame)) == []


def with_damaged_key_frame(clip, number, share):
    """Through HEVC, with a key frame each two seconds. That one loses 1,400 bytes, after this share of it."""
    options = {
        "preset": "ultrafast",
        "crf": "20",
        "x265-params": "bframes=0:keyint=10:open-gop=0:log-level=none",
    }
    encoder, decoder = av.CodecContext.create("libx265", "w"), av.CodecContext.create("hevc", "r")
    encoder.height, encoder.width = clip[0].shape[:2]
    encoder.pix_fmt, encoder.time_base, encoder.options = "yuv420p", Fraction(1, 5), options
    frames = [*(av.VideoFrame.from_ndarray(frame, "bgr24") for frame in clip), None]
    packets = [bytes(packet) for frame in frames for packet in encoder.encode(frame)]
    data, at = packets[number], int(share * len(packets[number]))
    packets[number] = data[:at] + data[at + 1400 :] + bytes(1400)
    decoded = (frame for data in [*packets, None] for frame in decoder.decode(data and av.Packet(data)))
    return [frame.to_ndarray(format="bgr24") for frame in decoded]


@pytest.mark.parametrize("share", [0.2, 0.3, 0.45])
def test_a_damaged_key_frame_raises_nothing_and_hides_no_later_intruder(watching, share):
    rig = watching()
    start, camera = rig.now, lobby((Event.INTRUDER, rig.now + 10))
    clip = with_damaged_key_frame([camera.frame(start + n / 5) for n in range(65)], 20, share)
    assert (cv2.absdiff(clip[19], clip[20]).max(2) > 30).mean() > 0.04
    shown = showing(lambda time: clip[round(5 * (time - start))])
    assert (rig.play(10, lobby=shown), rig.play(3, lobby=shown)) == ([], ["outlier firing"])


def test_lasting_damage_is_a_fault(watching):
    rig, camera = watching(), empty()
    blocks = cv2.resize(np.random.default_rng(0).integers(0, 255, (6, 24, 3), np.uint8), (384, 96))
    garbled = showing(lambda time: np.vstack([camera.frame(time)[:120], blocks]))
    alerts = rig.play(2, lobby=camera) + rig.play(22, lobby=garbled) + rig.play(12, lobby=camera)
    assert alerts == ["damaged firing", "damaged recovered"]


def test_a_camera_that_cannot_see_at_its_threshold_says_so(watching):
    rig = watching(threshold=50)
    assert rig.play(12, lobby=empty()) == ["blind firing"]
    rig.configure(threshold=None)
    assert rig.play(10, lobby=empty()) == ["blind recovered"]
    assert rig.reports["lobby"]["sensitivity"] == 0.005


def test_a_model_that_fails_its_self_test_does_not_replace_one_that_passes(learned, watching, monkeypatch):
    model, rig = CameraModel.from_bytes(learned.stored["model/lobby"]), watching(learn_for=6)
    dull = replace(
        model,
        motion=model.motion._replace(scale=model.motion.scale * 1e4),
        kinds=replace(model.kinds, usual=9),
    )
    trainings = []
    monkeypatch.setattr(learning, "train", lambda sample, previous: (trainings.append(1), dull)[1])
    rig.play(1, lobby=empty())
    next(rig.processor._cameras()).life.learner.hurry(0)
    assert rig.play(18, lobby=empty()) == [] and trainings
    assert rig.play(4, lobby=empty((Event.INTRUDER, 0))) == ["outlier firing"]
    assert set(CameraModel.from_bytes(rig.stored["model/lobby"]).test_scores) == set(self_test.SIZES)


def test_without_the_transformer_it_judges_cells_and_says_so_until_the_weights_come(watching, tmp_path):
    RESNET.fetch(tmp_path)
    rig = watching(weights=tmp_path)
    assert "oddwatch weights" in rig.processor.problem
    assert rig.play(4, lobby=empty((Event.INTRUDER, 0))) == ["outlier firing"]
    DINO.fetch(tmp_path)
    rig.processor.detector.load()
    assert rig.processor.problem is None
    assert rig.play(8, lobby=empty()) == ["outlier recovered"]


def test_each_turn_of_the_camera_is_learned_for_the_whole_time_and_a_runner_is_seen_meanwhile(watching):
    rig, turned = watching(learn_for=20), empty((Event.MOVED, 0))
    rig.play(2, lobby=empty())
    assert rig.play(20, lobby=turned) == ["scene_changed firing"]
    assert rig.play(12, lobby=empty()) == ["scene_changed recovered"]
    assert rig.play(10, lobby=turned) == ["scene_changed firing"]
    assert rig.play(4, lobby=empty((Event.MOVED, 0), (Event.INTRUDER, rig.now))) == ["outlier firing"]
    assert rig.play(6, lobby=turned) == ["outlier recovered"]
    assert rig.play(16, lobby=turned) == ["scene_changed accepted"]


def test_a_short_soak(watching):
    soak = Soak("lobby", watching())
    for upset in (Event.LEFT_OBJECT, "stalls", "restart"):
        soak.idle(300)
        soak.calm(8)
        soak.upset(upset)
    assert totals(soak.counts) == [6, 6, 0]


def test_an_intruder_who_opens_no_incident_is_still_not_learned(watching):
    rig = watching(learn_for=20, fire_after=60)
    model = rig.stored["model/lobby"]
    visits = [(Event.INTRUDER, rig.now + start, rig.now + start + 4) for start in (2, 22, 42)]
    assert rig.play(76, lobby=empty(*visits)) == [] and rig.stored["model/lobby"] != model
    rig.results.clear()
    rig.play(4, lobby=empty((Event.INTRUDER, rig.now)))
    assert np.median([each.score for each in rig.results]) > 3


def test_a_turned_camera_trusts_no_speeds_until_it_has_learned_traffic_there_restart_or_not(watching):
    rig = watching(learn_for=10)
    rig.play(2, lobby=empty())
    assert rig.play(30, lobby=empty((Event.MOVED, 0)))[-1] == "scene_changed accepted"
    rig.restart()
    busy, life = lobby((Event.MOVED, 0), traffic=0.4), rig.processor.camera("lobby").life
    assert rig.play(10, lobby=busy) == [] and not life.stream.knows_view
    assert rig.play(45, lobby=busy) == [] and life.stream.knows_view


def test_a_view_learned_with_its_traffic_is_known_at_once_and_so_is_one_that_returns(watching):
    rig = watching(learn_for=40)
    rig.play(2, lobby=empty())
    alerts = rig.play(6, lobby=empty((Event.MOVED, 0))) + rig.play(10, lobby=empty())
    assert alerts[-1] == "scene_changed recovered" and rig.reports["lobby"]["knows_view"]
    assert rig.play(64, lobby=lobby((Event.MOVED, 0), traffic=0.6))[-1] == "scene_changed accepted"
    assert rig.reports["lobby"]["knows_view"]


def test_damage_that_keeps_coming_back_is_one_fault(watching):
    rig, camera = watching(), empty()
    blocks = cv2.resize(np.random.default_rng(0).integers(0, 255, (6, 24, 3), np.uint8), (384, 96))

    def frame(time):
        return np.vstack([camera.frame(time)[:120], blocks]) if time % 4 < 2 else camera.frame(time)

    rig.play(2, lobby=camera)
    assert rig.play(60, fps=2, lobby=showing(frame)) == ["damaged firing"]
    assert rig.play(12, fps=2, lobby=camera) == ["damaged recovered"]


def test_a_blinking_sign_does_not_keep_a_camera_from_learning():
    rig, camera = Rig(learn_for=12), empty()

    def frame(time):
        pixels = camera.frame(time)
        pixels[20:70, 40:120] = 230 if time % 4 < 2 else 60
        return pixels

    rig.play(20, lobby=showing(frame))
    assert rig.reports["lobby"]["state"] == "watching"
