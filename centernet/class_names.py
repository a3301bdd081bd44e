"""Finding the same class in two lists of names."""

from collections.abc import Sequence


def indices_among(names: Sequence[str], others: Sequence[str]) -> list[int]:
    """For each of `names`, its index in `others` or -1. Case counts only where it tells two apart."""
    index_of = {other.casefold(): i for i, other in enumerate(others)} | {other: i for i, other in enumerate(others)}
    return [index_of.get(name, index_of.get(name.casefold(), -1)) for name in names]
