"""Text for the terminal."""

import os
import shlex
import sys
from collections import Counter
from collections.abc import Sequence
from typing import TextIO


def note(message: str) -> None:
    """Progress and warnings go to standard error, so that results can be piped."""
    print(message, file=sys.stderr, flush=True)


def write_line(text: str, file: TextIO) -> None:
    """Above the progress bar on a terminal; a log would only be littered by redrawing it."""
    from tqdm import tqdm

    tqdm.write(text, file) if sys.stderr.isatty() else print(text, file=file)


def tally(totals: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in totals.most_common()) or "nothing"


def counted(number: int, noun: str) -> str:
    """`counted(2, "box")` is "2 boxes"."""
    ending = "" if number == 1 else "es" if noun.endswith(("x", "s")) else "s"
    return f"{number:,} {noun}{ending}"


def quoted(argument: object) -> str:
    """For a command that the user is meant to type."""
    text = str(argument)
    return shlex.quote(text) if os.name != "nt" else f'"{text}"' if " " in text else text


def table(rows: Sequence[Sequence[str]]) -> str:
    """The first column flush left, the others flush right."""
    widths = [max(len(row[i]) for row in rows if i < len(row)) for i in range(max(map(len, rows)))]
    lines = ("  ".join(c.rjust(widths[i]) if i else c.ljust(widths[i]) for i, c in enumerate(row)) for row in rows)
    return "\n".join(line.rstrip() for line in lines)
