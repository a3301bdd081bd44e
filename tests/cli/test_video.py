import json
import signal
import subprocess
import sys
import time
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from centernet.inference.sources import Source
from centernet.inference.video import VideoReader
from tests.support import ROOT, read_lines, write


def scene(frame, size=(256, 192)):
    """Over 40 frames, two balls go down and a crate goes up."""
    pixels = np.full((size[1], size[0], 3), (90, 120, 150), np.uint8)
    for x, y in ((40, 30 + 3 * frame), (210, 40 + 3 * frame)):
        cv2.circle(pixels, (x, y), 22, (240, 200, 30), -1), cv2.circle(pixels, (x, y), 22, (25, 25, 25), 1)
    corners = [np.array([(112, 135), (150, 147), (138, 185), (100, 173)]) - (0, 3 * frame)]
    cv2.fillPoly(pixels, corners, (220, 60, 60), cv2.LINE_AA), cv2.polylines(pixels, corners, True, (25, 25, 25), 1)
    return pixels


def clip(path, frames=40, rate=25, size=(256, 192), rotation=0):
    options = {"movflags": "+faststart"} if Path(path).suffix == ".mp4" else {}
    with av.open(str(path), "w", options=options) as container:
        container.metadata["title"] = "cafe clip"
        stream = container.add_stream("libx264", rate, {"preset": "ultrafast"})
        stream.cctx.width, stream.cctx.height = size[::-1] if rotation else size
        stream.cctx.pix_fmt = "yuv444p"
        if rotation:
            stream.set_display_rotation(rotation)
        for frame in range(frames):
            pixels = np.ascontiguousarray(np.rot90(scene(frame % 40, size), -rotation // 90))
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())
    return path


def played(path):
    with av.open(str(path)) as container:
        stream = container.streams.video[0]
        frames = [frame.to_ndarray(format="rgb24") for frame in container.decode(stream)]
        assert (stream.cctx.name, stream.cctx.pix_fmt) == ("h264", "yuv420p")
        return stream.average_rate, frames


@pytest.fixture
def detect(cli, run):
    return lambda *arguments: cli("detect", *arguments, "--weights", run.folder, "--out", "out", "--results", "r.jsonl")


@pytest.mark.parametrize("rate", [Fraction(25, 2), Fraction(30000, 1001)])
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_rate_and_frame_count_are_kept(detect, rate, name):
    assert detect(clip(name, 12, rate, (255, 191))).status == 0
    out_rate, frames = played(next(Path("out").glob("*.mp4")))
    assert (out_rate, len(frames), frames[0].shape) == (rate, 12, (192, 256, 3))
    assert [(line["frame"], line["width"]) for line in read_lines("r.jsonl")] == [(n, 255) for n in range(12)]


@pytest.mark.parametrize("rotation", [90, -90])
def test_rotated_video_comes_out_upright(detect, rotation):
    detect(clip("a.mp4", 2, rotation=rotation))
    assert np.median(abs(played("out/a.mp4")[1][0].astype(int) - scene(0))) < 4
    boxes = [each["box"] for each in read_lines("r.jsonl")[0]["detections"]]
    assert any(np.allclose(box, (188, 18, 233, 63), atol=5) for box in boxes)


def test_title_that_is_not_utf_8(detect):
    content = Path(clip("clean.mp4", 3)).read_bytes()
    assert b"cafe clip" in content
    assert detect(write(Path("a.mp4"), content.replace(b"cafe clip", "café clip".encode("latin-1")))).status == 0
    assert len(read_lines("r.jsonl")) == 3


def test_cut_off_video(detect):
    content = Path(clip("whole.mp4")).read_bytes()
    result = detect(write(Path("a.mp4"), content[: len(content) * 2 // 3]))
    assert "cut off" in result.err
    assert 0 < len(read_lines("r.jsonl")) == len(played("out/a.mp4")[1]) < 40


@pytest.mark.parametrize("as_frames", [False, True])
def test_tracking_and_counting(detect, as_frames):
    Path("frames").mkdir()
    for frame in range(40):
        Image.fromarray(scene(frame)).save(f"frames/{frame}.png")
    detect("frames" if as_frames else clip("a.mp4"), "--count-line", "0,96,256,96")
    counts = json.loads(Path("out/counts.json").read_text())
    assert (counts["ball"], counts["crate"]) == ({"forward": 2, "backward": 0}, {"forward": 0, "backward": 1})
    assert {each["track"] for line in read_lines("r.jsonl") for each in line["detections"]} == {1, 2, 3}


def test_stream_url_keeps_its_password_out_of_the_results(detect, server):
    clip(server.folder / "a.mp4", 6)
    assert detect(server.url.replace("//", "//me:secret@") + "/a.mp4?token=secret").status == 0
    assert [line["source"] for line in read_lines("r.jsonl")] == [f"{server.url}/a.mp4"] * 6


def test_live_source_skips_to_the_newest_frame(monkeypatch):
    class Camera:
        frames = iter(range(30))
        isOpened, get, release = (lambda *_: 30,) * 3

        def read(self):
            frame = next(self.frames, None)
            return frame is not None, scene(frame or 0)

    monkeypatch.setattr(cv2, "VideoCapture", lambda index: Camera())
    with VideoReader(Source("camera", "0")) as reader:
        frames = iter(reader)
        reader._thread.join()  # a consumer so slow that the camera has ended
        assert [frame.number for frame in frames] == [29]


def test_ctrl_c_leaves_a_playable_file_and_valid_results(run):
    arguments = [
        ROOT / "detect.py",
        clip("a.mp4", 2000),
        "--weights",
        run.folder,
        "--out",
        "out",
        "--results",
        "r.json",
    ]
    process = subprocess.Popen([sys.executable, *map(str, arguments)])
    while process.poll() is None and not (Path("r.json").exists() and Path("r.json").stat().st_size > 10_000):
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    last = json.loads(Path("r.json").read_text())[-1]["image_id"]
    assert last - 1 <= len(played("out/a.mp4")[1]) < 2000
