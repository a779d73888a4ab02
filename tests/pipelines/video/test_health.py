from itertools import cycle, groupby
from random import Random

import av
import cv2
import numpy as np
import pytest

from monitor.demo.scenery import PLACES
from monitor.demo.simulated_cameras import Event, SimulatedCamera, Staged, disturb
from pipelines.video.health import Health
from pipelines.video.picture import Picture, decode
from pipelines.video.signature import ViewChange

FAULTS = {
    Event.LIGHTS_OFF: ViewChange.LIGHT,
    Event.INFRARED: ViewChange.COLOUR,
    Event.MOVED: ViewChange.VIEW,
    Event.BLUR: ViewChange.BLURRED,
    Event.COVER: ViewChange.COVERED,
    Event.FREEZE: ViewChange.FROZEN,
}


def faults(frames, health=None, start=0):
    """The results in order, for frames half a second apart."""
    health = health or Health()
    health.configure((), frozen_after=15)

    def result(index, frame):
        health.check(start + index / 2, decode(cv2.imencode(".jpg", frame)[1].tobytes()))
        return health.fault

    return [fault for fault, _ in groupby(result(index, frame) for index, frame in enumerate(frames))]


def film(camera, seconds):
    return (camera.frame(index / 2) for index in range(2 * seconds))


@pytest.fixture(scope="module", params=["ped2/normal/Train00[1-7].mp4", "highway/highway.mp4"])
def real_frames(request, real_data):
    frames = []
    for path in sorted((real_data / "video").glob(request.param)):
        with av.open(path) as video:
            frames += [f.to_ndarray(format="bgr24") for i, f in enumerate(video.decode()) if i % 8 == 0]
    return frames


@pytest.mark.parametrize(("place", "event"), list(zip(cycle(PLACES), FAULTS)))
def test_each_fault_is_named_and_ends_with_its_cause(place, event):
    camera = SimulatedCamera(place, [Staged(event, 8, 28)])
    assert faults(film(camera, 36)) == [None, FAULTS[event], None]


@pytest.mark.parametrize("event", FAULTS)
def test_each_fault_is_named_on_real_footage(real_frames, event):
    def spoilt(index, frame):
        return disturb(real_frames[40] if event is Event.FREEZE else frame, event, Random(index))

    frames = [spoilt(i, frame) if 40 <= i < 80 else frame for i, frame in enumerate(real_frames)]
    is_grey = (frames[0][..., 0] == frames[0][..., 2]).all()
    expected = ViewChange.LIGHT if is_grey and event is Event.INFRARED else FAULTS[event]
    assert faults(frames) == [None, expected, None]


def test_real_footage_in_a_slow_dusk_is_sound(real_frames):
    lights = np.linspace(1, 0.3, len(real_frames))
    assert faults(
        cv2.convertScaleAbs(f, alpha=light) for f, light in zip(real_frames, lights, strict=True)
    ) == [None]


@pytest.mark.parametrize("event", [Event.INTRUDER, Event.LEFT_OBJECT, Event.DUSK, Event.RAIN])
def test_what_happens_in_a_scene_is_no_fault(event):
    assert faults(film(SimulatedCamera("yard", [Staged(event, 10, 70)]), 80)) == [None]


@pytest.mark.parametrize("noise", [0, 0.5, 2])
def test_a_still_empty_room_is_not_frozen(noise):
    assert faults(film(SimulatedCamera(traffic=0, noise=noise), 90)) == [None]


def test_a_still_room_whose_encoder_repeats_it_between_key_frames_is_not_frozen():
    empty, busy = SimulatedCamera(traffic=0), SimulatedCamera()
    frames = (busy.frame(t) if 30 <= t < 60 else empty.frame(t // 30) for t in np.arange(0, 150, 0.5))
    assert faults(frames) == [None]


@pytest.mark.parametrize("key_frames", [1, 1.5, 2, 3, 4])
def test_a_still_room_is_sound_however_far_apart_its_key_frames_are(key_frames):
    camera, health = SimulatedCamera(traffic=0), Health()
    health.configure((), frozen_after=15)
    for time in np.arange(0, 30, 0.6):
        health.check(time, Picture.from_array(camera.frame(time // key_frames)))
        assert not (health.fault or health.disturbance) or time < 15


def test_a_room_that_empties_under_far_apart_key_frames_is_taken_for_frozen_once():
    empty, busy = SimulatedCamera(traffic=0), SimulatedCamera()
    frames = (busy.frame(t) if t < 30 else empty.frame(t // 30) for t in np.arange(0, 150, 0.5))
    assert faults(frames) == [None, ViewChange.FROZEN, None]


def test_a_picture_that_has_never_changed_is_frozen_in_the_end():
    assert faults([SimulatedCamera(size=(160, 120)).frame(0)] * 620) == [None, ViewChange.FROZEN]


def test_a_camera_that_starts_in_the_dark_is_covered_until_there_is_light():
    assert faults(film(SimulatedCamera(events=[Staged(Event.COVER, 0, 20)]), 30)) == [
        None,
        ViewChange.COVERED,
        None,
    ]


def test_a_scene_once_accepted_raises_nothing_also_when_restored():
    first, later = Health(), Health()
    assert faults(film(SimulatedCamera(events=[Staged(Event.INFRARED, 8)]), 16), first) == [
        None,
        ViewChange.COLOUR,
    ]
    first.accept(first.signature)
    later.restore(first.stored())
    nights = [Staged(Event.INFRARED, start, start + 10) for start in (10, 30)]
    assert faults(film(SimulatedCamera(events=nights), 50), later) == [None]


def test_a_flash_is_no_fault_but_a_lens_covered_on_and_off_is_one():
    flash = [Staged(Event.COVER, 10, 12)]
    assert faults(film(SimulatedCamera(events=flash), 20)) == [None]
    flicker = [Staged(Event.COVER, start, start + 2) for start in range(10, 50, 4)]
    assert faults(film(SimulatedCamera(events=flicker), 60)) == [None, ViewChange.COVERED, None]


def test_a_screen_that_fills_most_of_the_picture_is_no_changed_scene():
    camera, random = SimulatedCamera(), np.random.default_rng(0)

    def with_screen(frame):
        frame[:, :290] = cv2.resize(random.integers(90, 170, (24, 32, 3), np.uint8), (290, 216))
        return frame

    health = Health()
    faults(map(with_screen, film(camera, 10)), health)
    assert faults(map(with_screen, film(camera, 40)), health, start=10) == [None]


def test_a_masked_clock_does_not_hide_a_freeze():
    camera, health = SimulatedCamera(events=[Staged(Event.FREEZE, 5)]), Health()
    health.configure([[(0, 0), (0.2, 0), (0.2, 0.1), (0, 0.1)]], frozen_after=15)
    for second in range(30):
        frame = cv2.putText(camera.frame(second), str(second), (4, 16), 0, 0.5, (255, 255, 255))
        health.check(second, Picture.from_array(frame))
    assert health.fault is ViewChange.FROZEN


@pytest.mark.parametrize("scene", ["clouds", "shake"])
def test_the_sun_coming_out_and_a_shaking_pole_are_no_fault(real_data, scene):
    with av.open(real_data / "video" / "scenes" / scene / "test" / "1.mp4") as video:
        assert faults([frame.to_ndarray(format="bgr24") for frame in video.decode()][::2]) == [None]
