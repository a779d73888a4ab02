"""What is left, taken or only pausing, on a real road. The things are simulated."""

import cv2
import numpy as np
import pytest

from benchmarks.video_data import firing, frames, incidents, observe, sampled
from pipelines.video.observation import Oddity, gap
from pipelines.video.stream import Stream
from pipelines.video.training import train


@pytest.fixture(scope="module")
def road(real_data):
    """Five frames a second: forty seconds to learn, and the rest."""
    clip = list(frames(real_data / "video" / "highway" / "highway.mp4"))[::5]
    return clip[:200], clip[200:]


@pytest.fixture(scope="module")
def model(detector, road):
    return train(sampled(observe(detector, Stream(), road[0], 5)))


def test_traffic_is_normal_and_so_is_a_slip_of_a_few_pixels(detector, road, model):
    clip = road[1][:15] + [
        cv2.copyMakeBorder(x[:-2, :-3], 2, 0, 3, 0, cv2.BORDER_REFLECT) for x in road[1][15:70]
    ]
    assert incidents(observe(detector, Stream(model=model), clip, 5), model.level(1)) == 0


@pytest.mark.parametrize(("top", "left", "light"), [(170, 200, 1), (120, 120, 1), (170, 200, 0.25)])
def test_a_thing_of_a_fifth_of_a_percent_left_in_the_traffic_is_boxed_in_the_dark_too(
    detector, road, model, top, left, light
):
    """Cars pass in front of it. In the dark it has 5 to 30 grey levels, on a road of about 30."""
    clip, colours = [frame.copy() for frame in road[1][:90]], np.uint8([[[20, 20, 120], [110, 50, 20]]])
    place = np.s_[top : top + 12, left : left + 13]
    ground = np.median([frame[place] for frame in clip], 0)
    for frame in clip[15:]:
        if np.abs(frame[place] - ground).mean() < 25:
            frame[place] = cv2.resize(colours, (13, 12))
    seen = observe(detector, Stream(model=model), [cv2.convertScaleAbs(x, alpha=light) for x in clip], 5)
    alarms = [x for x, fires in zip(seen, firing(seen, model.level(1)), strict=True) if fires and x.score > 1]
    assert alarms and alarms[-1].sightings[0].oddity is Oddity.STAYING
    assert gap(alarms[-1].box, (left / 320, top / 240, (left + 13) / 320, (top + 12) / 240)) < 0


def test_a_thing_that_has_gone_is_missed(detector, lobby, lobby_model):
    clip = lobby(200, 212, traffic=0)
    for frame in clip[10:]:
        frame[15:56, 245:303] = np.tile(frame[15:56, 303:320], (1, 4, 1))[:, :58]  # the picture on the wall
    seen = observe(detector, Stream(model=lobby_model), clip, 5)
    assert firing(seen, lobby_model.level(1))[-1] and seen[-1].sightings[0].oddity is Oddity.REMOVED


def test_somebody_who_pauses_is_no_left_thing(detector, lobby, lobby_model):
    walk = lobby(200, 212)
    seen = observe(detector, Stream(model=lobby_model), walk[:30] + walk[29:30] * 75 + walk[30:], 5)
    assert any(each.standing for each in seen[100].sightings)
    assert incidents(seen, lobby_model.level(1)) == 0
