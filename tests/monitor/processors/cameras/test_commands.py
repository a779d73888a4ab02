import json
from datetime import datetime
from itertools import pairwise

import av
import pytest
from typer.testing import CliRunner

from monitor.cli.main import app_for
from monitor.demo.simulated_cameras import Event, SimulatedCamera, Staged
from pipelines.device import choose_device, describe_device
from pipelines.errors import BadInput
from tests.harness import Site, eventually

START = "2026-05-31T14:30:00.123Z"


def oddwatch(*arguments):
    result = CliRunner().invoke(app_for(arguments), list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result


def film(folder, seconds, *events):
    folder.mkdir()
    camera = SimulatedCamera(events=events)
    for index in range(5 * seconds):
        (folder / f"{index}.jpg").write_bytes(camera.jpeg(index / 5))
    return folder


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    events = Staged(Event.INTRUDER, 3, 6), Staged(Event.LEFT_OBJECT, 12)
    folder = film(tmp_path_factory.mktemp("clips") / "clip", 20, *events)
    (folder / "7.jpg").write_bytes(b"\xff\xd8 broken")
    return folder


def scored(model, *arguments):
    return list(
        map(
            json.loads,
            oddwatch("score", "video", "--model", model, "--fps", 5, *arguments).stdout.splitlines(),
        )
    )


def test_train_then_score_with_a_film_and_a_plot(tmp_path, clip):
    normal, model = film(tmp_path / "normal", 25), tmp_path / "model.safetensors"
    assert "extrapolated" in oddwatch("train", "video", "--out", model, "--fps", 5, normal).stderr
    lines = scored(model, clip, "--annotate", tmp_path / "films", "--plot", tmp_path / "scores.svg")
    assert [(line["source"], line["index"]) for line in lines] == [("clip", index) for index in range(100)]
    assert [line["index"] for line in lines if line["score"] is None] == [7]
    assert [lines[index]["firing"] for index in (10, 25, 55, 98)] == [False, True, False, True]
    with av.open(tmp_path / "films" / "clip.annotated.mp4") as video:
        assert [frame.time for frame in video.decode()][-2:] == pytest.approx([19.6, 19.8])
    assert "threshold" in (tmp_path / "scores.svg").read_text()


def test_too_little_footage_is_refused_and_costs_no_model(tmp_path):
    (model := tmp_path / "model").write_text("the last good one")
    with pytest.raises(BadInput):
        oddwatch("train", "video", "--out", model, film(tmp_path / "short", 1))
    assert model.read_text() == "the last good one"


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--out", "monday.mp4"], "is a video"), (["--out", "model", "--camera", "gaet"], "no camera gaet")],
)
def test_a_slip_costs_neither_footage_nor_mask(tmp_path, monkeypatch, clip, options, cause):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(app_for(["train", "video"]), ["train", "video", *options, str(clip)])
    assert result.exit_code == 2 and cause in result.stderr and not list(tmp_path.iterdir())


def test_clips_of_one_name_are_told_apart(tmp_path, monkeypatch, model_file):
    monkeypatch.chdir(tmp_path)
    for day in ("mon", "tue"):
        (tmp_path / day).mkdir()
        film(tmp_path / day / "gate", 1)
    lines = scored(model_file, "mon/gate", "tue/gate", "--annotate", "films")
    assert {line["source"] for line in lines} == {"mon-gate", "tue-gate"}
    assert len(list((tmp_path / "films").iterdir())) == 2


def test_score_says_when_a_fault_keeps_it_from_firing(tmp_path, model_file):
    covered = film(tmp_path / "gate", 8, Staged(Event.COVER, 2))
    assert "is covered" in oddwatch("score", "video", "--model", model_file, "--fps", 5, covered).stderr


def test_the_daemon_finds_the_incidents_that_score_finds_however_often_a_clip_is_sent(
    tmp_path, clip, model_file
):
    lines = scored(model_file, clip)
    flips = [now for before, now in pairwise(lines) if now["firing"] != before["firing"]]
    with Site(tmp_path, pipelines=["video"], video={"model": str(model_file)}) as site:
        daemon = site.start()
        for start in (START, START.replace("14:30", "14:31")):
            site.run("send", "video", "gate", clip, "--fps", 5, "--fast", "--start", start)
        eventually(lambda: len(site.alerts()) == 2 * (len(flips) + 1))
        alerts, status = site.alerts(), site.run("status", check=False).stdout
    device = describe_device(choose_device("auto"), "auto")
    assert f"video: scoring on {device}" in daemon.log.read_text()
    assert f" rejected, on {device}" in status
    began = datetime.fromisoformat(START)
    indices = [
        round((datetime.fromisoformat(alert["time"]) - began).total_seconds() % 60 * 5) for alert in alerts
    ]
    assert indices == [*(line["index"] for line in flips), 99] * 2
    assert alerts[0]["data"]["score"] == pytest.approx(flips[0]["score"], rel=1e-4)
    assert alerts[-1]["data"]["reason"] == "ended"
