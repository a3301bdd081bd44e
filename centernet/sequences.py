"""Taking parts of a sequence."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")


def chunks(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk


def spread(items: Sequence[Item], count: int) -> list[Item]:
    """Up to `count` items at even steps."""
    count = min(count, len(items))
    return [items[index * len(items) // count] for index in range(count)]
