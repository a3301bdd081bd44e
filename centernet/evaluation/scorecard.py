"""The SuperTuxKart task's points for a set of APs."""

from typing import NamedTuple

# For each class: the AP range that earns the centre criteria's points, and the IoU AP that earns the extra.
_TARGETS = {"kart": (0.50, 0.75, 0.50), "bomb": (0.20, 0.45, 0.30), "pickup": (0.60, 0.85, 0.60)}
_POINTS = {"inside_box": 10, "center_distance": 15}
_EXTRA_POINTS = 3
PEAK_POINTS, FORMAT_POINTS = 20, 5


class Line(NamedTuple):
    """`earned` is None for a part that could not be checked."""

    part: str
    earned: float | None
    possible: int
    remark: str
    extra: bool = False


def ap_lines(classes: dict[str, dict[str, float | None]]) -> list[Line]:
    lines = []
    for criterion, points in _POINTS.items():
        for name, (low, high, _) in _TARGETS.items():
            ap = classes[name][criterion] or 0.0
            earned = points * min(max((ap - low) / (high - low), 0.0), 1.0)
            lines.append(Line(f"{criterion} {name}", earned, points, f"AP {ap:.3f}, from {low:.2f} to {high:.2f}"))
    for name, (_, _, needed) in _TARGETS.items():
        ap = classes[name]["iou_50"] or 0.0
        remark = f"AP {ap:.3f}, at least {needed:.2f} (extra)"
        lines.append(Line(f"iou_50 {name}", _EXTRA_POINTS * (ap >= needed), _EXTRA_POINTS, remark, extra=True))
    return lines
