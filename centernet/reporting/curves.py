"""A training history as named curves."""

from typing import Any

Curves = dict[str, list[tuple[float, float]]]
_METRICS = {"map": "mAP", "map_50": "AP50", "map_75": "AP75", "point_ap": "AP"}


def history_series(history: list[dict[str, Any]]) -> tuple[Curves, Curves]:
    """The losses and the validation metrics, each as (epoch, value) pairs."""
    keys = list({key: None for row in history for key in row})
    losses = {key: key.removesuffix("_loss").replace("_", " ") for key in keys if key.endswith("_loss")}

    def curves(names: dict[str, str]) -> Curves:
        found = {
            name: [(row["epoch"], round(row[key], 4)) for row in history if row.get(key) is not None]
            for key, name in names.items()
        }
        return {name: points for name, points in found.items() if points}

    return curves(losses), curves(_METRICS)
