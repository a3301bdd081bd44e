import numpy as np
import pytest

from centernet.inference.counting import LineCounter
from centernet.inference.tracking import Tracker
from tests.support import detections


def at(x, y):
    return x - 10, y - 10, x + 10, y + 10


def counted(path, labels=None):
    tracker, counter = Tracker(0.5), LineCounter((0, 100, 200, 100), ["car", "van"])
    for index, (x, y) in enumerate(path):
        counter.update(tracker.update(detections([at(x, y)], labels=[labels[index]] if labels else None)))
    return counter.counts


def test_ids_survive_passing_gaps_and_faint_frames():
    tracker, seen = Tracker(0.5), set()
    for frame in range(40):
        found = detections([at(5 * frame, 50), at(200 - 5 * frame, 56)], [0.3 if 5 < frame < 9 else 0.9, 0.8])
        tracked = tracker.update(found[:1] if 25 < frame < 32 else found)
        seen |= set(zip(tracked.points[:, 1].tolist(), tracked.tracks.tolist(), strict=True))
    assert seen == {(50, 1), (56, 2)}


def test_an_object_faster_than_its_own_length_keeps_its_id():
    tracker = Tracker(0.5)
    assert {tracker.update(detections([at(24 * frame, 50)])).tracks[0] for frame in range(10)} == {1}


def test_faint_detections_start_no_track():
    assert len(Tracker(0.5).update(detections([at(0, 0)], [0.3]))) == 0


DOWN = list(range(60, 141, 5))


@pytest.mark.parametrize(
    ("x", "ys", "forward", "backward"),
    [
        (50, DOWN, 1, 0),
        (50, DOWN[::-1], 0, 1),
        (50, DOWN + DOWN[::-1], 1, 1),
        (50, DOWN[:8] + [103, 97] * 20 + DOWN[9:], 1, 0),  # jitters, then goes on
        (50, DOWN[:8] + [103, 97] * 20 + DOWN[7::-1], 0, 0),  # jitters, then turns back
        (250, DOWN, 0, 0),  # passes the end of the line
    ],
)
def test_crossings(x, ys, forward, backward):
    assert counted([(x, y) for y in ys])["car"] == {"forward": forward, "backward": backward}


def test_class_is_the_majority():
    labels = np.ones(len(DOWN), int)
    labels[8] = 0
    counts = counted([(50, y) for y in DOWN], labels.tolist())
    assert (counts["car"]["forward"], counts["van"]["forward"]) == (0, 1)
