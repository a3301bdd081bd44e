"""Text for the terminal."""

import os
import shlex
import sys
from collections.abc import Sequence


def note(message: str) -> None:
    """Progress and warnings go to standard error, so that results can be piped."""
    print(message, file=sys.stderr, flush=True)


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
