import logging
import re
import shutil
import socket
import ssl
import subprocess
import threading
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, islice, pairwise
from threading import Event, Thread
from types import SimpleNamespace

import av
import pytest

from deploy.kafka.local import free_port
from monitor.bus.interface import Unavailable, chunks
from monitor.config.root import Config
from monitor.config.video import CameraSettings
from monitor.demo.simulated_cameras import SimulatedCamera
from monitor.engine.processor import WorkerContext
from monitor.sources.video import live, pullers
from monitor.sources.video.footage import Frame
from monitor.sources.video.sending import relay
from pipelines.video.picture import decode

PASSWORD = "hunter2secret"
LOBBY = SimulatedCamera()
MEDIAMTX = """
{{rtmp: no, hls: no, webrtc: no, srt: no, rtspTransports: [tcp], rtspAddress: "127.0.0.1:{port}",
  authInternalUsers: [{{user: admin, pass: {password},
    permissions: [{{action: publish}}, {{action: read}}]}}],
  paths: {{lobby: }}}}
"""


@pytest.fixture(autouse=True)
def impatient(monkeypatch, caplog):
    for name, seconds in {"FIRST_RETRY": 0.05, "LAST_RETRY": 0.2, "TIMEOUT": 3}.items():
        monkeypatch.setattr(live, name, seconds)
    monkeypatch.setattr(pullers, "REVIEW_EVERY", 0.02)
    caplog.set_level(logging.INFO)


def until(condition):
    while not condition():
        time.sleep(0.02)


@contextmanager
def beside(work):
    stopping = Event()
    thread = Thread(target=work, args=[stopping])
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


@contextmanager
def following(url, **settings):
    frames = []

    def gather(stopping):
        for frame in live.follow("lobby", url, CameraSettings(**settings), stopping):
            frames.append(frame)  # one by one, as the test is watching

    with beside(gather):
        yield frames


class Webcam(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/sha256":
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Digest realm="camera", nonce="1", algorithm=SHA-256')
            self.end_headers()
            return
        self.send_response(200)
        if self.path == "/still.jpg":
            self.send_header("Content-Length", len(LOBBY.jpeg(0)))
            self.end_headers()
            self.wfile.write(LOBBY.jpeg(0))
            return
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        with suppress(OSError):
            for index in range(60):
                jpeg = (LOBBY if index < 40 else SimulatedCamera(size=(120, 160))).jpeg(index / 25)
                head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
                self.wfile.write(head + jpeg + b"\r\n")
                time.sleep(0.02)
            self.rfile.read(1)  # stalls, as a camera does when its cable is pulled

    def log_message(self, *_):
        pass


@contextmanager
def webcam(tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Webcam) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"admin:{PASSWORD}@127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def rtsp(tmp_path):
    """A URL, and a way to put a real server with a 25 fps H.264 camera behind it."""
    if not shutil.which("mediamtx"):
        pytest.skip("mediamtx is not on PATH")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"rtsp://admin:{PASSWORD}@127.0.0.1:{port}/lobby"
    (tmp_path / "mediamtx.yml").write_text(MEDIAMTX.format(port=port, password=PASSWORD))

    def film(stopping):
        with av.open(url, "w", "rtsp", container_options={"rtsp_transport": "tcp"}) as container:
            stream = container.add_stream("libx264", 25, {"tune": "zerolatency", "g": "10"})
            stream.width, stream.height = 384, 216
            for index in count():
                container.mux(stream.encode(av.VideoFrame.from_ndarray(LOBBY.frame(index / 25), "bgr24")))
                if stopping.wait(0.03):
                    return

    @contextmanager
    def serve():
        with ExitStack() as stack:
            server = stack.enter_context(subprocess.Popen(["mediamtx"], cwd=tmp_path, stdout=subprocess.PIPE))
            stack.callback(server.kill)
            assert any(b"[RTSP]" in line for line in server.stdout)
            stack.enter_context(beside(film))
            yield

    return url, serve


def test_rtsp_offline_at_start_or_dropped_later_reconnects_at_the_set_rate_and_size(rtsp, caplog):
    url, serve = rtsp
    with following(url, fps=5, max_size=192) as frames:
        until(lambda: "Connection refused" in caplog.text)
        with serve():
            until(lambda: len(frames) >= 8)
        steps = [later.milliseconds - earlier.milliseconds for earlier, later in pairwise(frames[1:8])]
        with serve():
            before = len(frames)
            until(lambda: len(frames) >= before + 4)
    assert all(160 <= step <= 240 for step in steps)  # the stream's own times, not those of arrival
    assert decode(frames[-1].data).size == (192, 108)
    assert PASSWORD not in caplog.text


def test_a_wrong_password_is_named_as_the_cause_but_not_shown(rtsp, caplog, capfd):
    url, serve = rtsp
    with serve(), following(url.replace(PASSWORD, PASSWORD + "x")) as frames:
        until(lambda: "401" in caplog.text)
    assert not frames
    assert PASSWORD not in caplog.text + capfd.readouterr().err


def test_mjpeg_survives_a_change_of_size_and_a_stall(caplog):
    with webcam() as address, following(f"http://{address}/video", fps=30) as frames:
        until(lambda: "connected again" in caplog.text)
    assert {decode(frame.data).size for frame in frames} == {(384, 216), (120, 160)}
    assert PASSWORD not in caplog.text


def test_a_url_that_serves_one_picture_is_polled(caplog):
    with webcam() as address:
        frames = live.follow("lobby", f"http://{address}/still.jpg", CameraSettings(fps=20), Event())
        with closing(frames):
            assert [decode(frame.data).size for frame in islice(frames, 3)] == [(384, 216)] * 3
    assert not caplog.text


def certified(folder, name, *options):
    """A certificate that does not name the camera's address, unless the options make it."""
    certificate, key = folder / f"{name}.pem", folder / f"{name}.key"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj"
    command = [*request.split(), f"/CN=IP Camera {name}", "-out", certificate, "-keyout", key, *options]
    subprocess.run(command, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    return certificate, tls


def is_read(url, caplog, **settings):
    caplog.clear()
    with following(url, fps=20, **settings) as frames:
        until(lambda: "cannot be read" in caplog.text or frames)
    assert PASSWORD not in caplog.text
    return bool(frames)


def test_a_camera_is_trusted_by_its_own_certificate_or_fingerprint_alone(tmp_path, caplog):
    authority, _ = certified(tmp_path, "maker")
    signed = [
        "-CA",
        authority,
        "-CAkey",
        authority.with_suffix(".key"),
        "-addext",
        "basicConstraints=CA:FALSE",
    ]
    for name, options in [("own", []), ("signed", signed)]:
        certificate, tls = certified(tmp_path, name, *options)
        with webcam(tls) as address:
            url = f"https://{address}/still.jpg"
            assert not is_read(url, caplog) and "certificate is not trusted" in caplog.text
            [fingerprint] = set(re.findall("[0-9a-f]{64}", caplog.text))
            assert is_read(url, caplog, fingerprint=bytes.fromhex(fingerprint).hex(":").upper())
            assert is_read(url, caplog, certificate=certificate)
            assert not is_read(url, caplog, fingerprint="ab" * 32) and "not the one given" in caplog.text
            assert not is_read(url, caplog, certificate=authority)
    with webcam(
        certified(tmp_path, "named", *signed, "-addext", "subjectAltName=IP:127.0.0.1")[1]
    ) as address:
        assert is_read(f"https://{address}/still.jpg", caplog, certificate=authority)


def test_rtsps_with_a_self_signed_certificate(rtsp, tmp_path, caplog):
    url, serve = rtsp
    certificate, _ = certified(tmp_path, "own")
    settings, port = tmp_path / "mediamtx.yml", free_port()
    secured = f'rtspsAddress: "127.0.0.1:{port}", rtspServerCert: own.pem, rtspServerKey: own.key'
    settings.write_text(settings.read_text().replace("{rtmp", f"{{rtspEncryption: optional, {secured}, rtmp"))
    url = f"rtsps://admin:{PASSWORD}@127.0.0.1:{port}/lobby"
    with serve():
        assert not is_read(url, caplog) and "self-signed" in caplog.text
        until(lambda: is_read(url, caplog, certificate=certificate))


def test_a_digest_that_ffmpeg_cannot_answer_says_what_to_try(caplog):
    with webcam() as address:
        assert not is_read(f"http://{address}/sha256", caplog) and "digest algorithm to MD5" in caplog.text


def test_a_camera_is_pulled_only_while_it_is_listed_and_ours(caplog):
    sent, ours, outage = [], {"lobby", "broken"}, Event()

    def publish(messages):
        if outage.is_set():
            raise Unavailable("the broker is away")
        sent.extend(message.key for message in messages)

    def is_pulled(name):
        return any(thread.name == name for thread in threading.enumerate())

    with webcam() as address:
        cameras = {name: {"url": f"http://{address}/still.jpg", "fps": 20} for name in ("lobby", "yard")}
        configs = [Config(video={"cameras": cameras | {"broken": {"url": "missing.mp4"}}})]
        context = SimpleNamespace(publish=publish), lambda: configs[-1], ours.__contains__
        with beside(lambda stopping: pullers.pull(WorkerContext(*context, stopping))):
            until(lambda: len(sent) > 2)
            assert set(sent) == {b"lobby"}
            outage.set()
            until(lambda: "being dropped" in caplog.text)
            outage.clear()
            ours.symmetric_difference_update({"lobby", "yard"})
            until(lambda: b"yard" in sent and not is_pulled("lobby"))
            configs.append(Config())
            until(lambda: not is_pulled("yard"))


def test_a_frame_too_large_for_the_bus_is_dropped_alone(caplog):
    sent = []
    bus = SimpleNamespace(publish=lambda messages: sent.extend(chunks(messages, 5000)))
    relay("gate", [Frame(0, bytes(9000)), Frame(200, b"small")], bus)
    assert [message.value for [message] in sent] == [b"small"] and "larger than" in caplog.text


def test_a_still_picture_repeats_its_jpeg_for_under_a_second_and_any_change_is_sent():
    empty, encode = SimulatedCamera(size=(640, 360), traffic=0), live.SparingEncoder(640)

    def sent(moment, speck=0):
        pixels = empty.frame(moment)
        pixels[100:108, 100:108] -= speck
        return encode(moment, av.VideoFrame.from_ndarray(pixels, "bgr24").reformat(format="yuv420p"))

    jpegs = [sent(step / 5) for step in range(9)]
    assert [jpegs.index(each) for each in jpegs] == [0, 0, 0, 0, 4, 4, 4, 4, 8]
    assert sent(1.8, speck=20) != jpegs[-1]
