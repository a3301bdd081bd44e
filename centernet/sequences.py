"""Taking parts of a sequence."""

from collections.abc import Sequence


def spread[Item](items: Sequence[Item], count: int) -> list[Item]:
    """Up to `count` items at even steps."""
    count = min(count, len(items))
    return [items[index * len(items) // count] for index in range(count)]
