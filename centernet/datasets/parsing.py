"""Label files to text, JSON and XML, with failures that name the file and line."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from centernet.datasets.labels import LabelError


def read_text(path: str) -> str:
    try:
        with open(path, encoding="utf-8-sig") as file:
            return file.read()
    except UnicodeDecodeError as error:
        raise LabelError(path, "the text is not UTF-8; save it again as UTF-8") from error


def read_lines(path: str) -> list[tuple[int, str]]:
    """Numbered lines, without the blank ones."""
    return [(line, text) for line, raw in enumerate(read_text(path).split("\n"), 1) if (text := raw.strip())]


def read_json(path: str) -> Any:
    try:
        with open(path, "rb") as file:
            return json.load(file)
    except json.JSONDecodeError as error:
        raise LabelError(path, f"not valid JSON ({error.msg}); export it again", error.lineno) from error
    except (ValueError, RecursionError) as error:
        raise LabelError(path, "not valid JSON in UTF-8; export it again") from error


def read_xml(path: str) -> Element:
    try:
        with open(path, "rb") as file:
            return ElementTree.fromstring(file.read())
    except DefusedXmlException as error:
        raise LabelError(path, "refused, because it declares XML entities, which label files do not need") from error
    except ParseError as error:
        raise LabelError(path, f"not valid XML ({error}); export it again", error.position[0]) from error
    except (ValueError, LookupError) as error:
        raise LabelError(path, f"not readable XML ({error}); save it again as UTF-8") from error


@contextmanager
def understanding(path: str, line: int | None = None) -> Iterator[None]:
    """Report a missing or malformed field as a fault of the file."""
    try:
        yield
    except KeyError as error:
        raise LabelError(path, f"the field {error} is missing", line) from error
    except ValueError as error:
        raise LabelError(path, str(error), line) from error
    except (TypeError, AttributeError, IndexError, OverflowError) as error:
        raise LabelError(path, f"a field has the wrong form ({error})", line) from error
