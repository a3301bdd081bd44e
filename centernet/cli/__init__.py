"""The commands. Each module has `configure(parser)` and `run(arguments)`, and imports its work only when run."""

import argparse
import importlib
import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from centernet.errors import UserError

COMMANDS = ("train", "grade", "detect", "check", "export", "bundle")
INTERRUPTED = 130


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message}; see `{self.prog} --help`\n")


def main(argv: Sequence[str] | None = None, command: str | None = None, program: str = "centernet") -> int:
    """Run `centernet COMMAND ...`, or with `command` given, that one command under the name `program`."""
    parser = Parser(program, description="Train, grade and run a centre-point object detector.")
    choices = None if command else parser.add_subparsers(required=True, metavar="COMMAND")
    for name in [command] if command else COMMANDS:
        module = importlib.import_module(f"centernet.cli.{name}")
        own = choices.add_parser(name, help=module.__doc__) if choices else parser
        own.description = module.__doc__
        own.set_defaults(run=module.run, as_script=bool(command))
        module.configure(own)
    arguments = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal cannot show is no failure
    warnings.filterwarnings("ignore", module="PIL")  # of large images and odd metadata, which we read all the same
    try:
        return arguments.run(arguments) or 0
    except UserError as error:
        message = str(error)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror or error)
    except KeyboardInterrupt:
        return INTERRUPTED
    print(f"error: {message}", file=sys.stderr)
    return 1
