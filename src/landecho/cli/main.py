"""The `landecho` command."""

import argparse
import gc
import json
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

import landecho
from landecho.cli.class_commands import CLASS_ARGUMENTS, CLASS_COMMANDS, CLASS_OPTIONS
from landecho.cli.commands import COMMANDS
from landecho.cli.description import description_lines
from landecho.cli.forest_commands import FOREST_ARGUMENTS, FOREST_COMMANDS, FOREST_OPTIONS, FOREST_OWN_OPTIONS
from landecho.cli.image_commands import IMAGE_ARGUMENTS, IMAGE_COMMANDS, IMAGE_OPTIONS, OWN_OPTIONS
from landecho.cli.options import ARGUMENTS, EVERYWHERE, OPTIONS
from landecho.cli.quality_commands import OWN_QUALITY_OPTIONS, QUALITY_COMMANDS, QUALITY_OPTIONS
from landecho.cli.summary import summary_lines
from landecho.cli.tree_commands import TREE_COMMANDS, TREE_OPTIONS, TREE_OWN_OPTIONS
from landecho.errors import LandechoError, without_secrets

_STOPPED = 128 + signal.SIGINT

COMMANDS.update(CLASS_COMMANDS | IMAGE_COMMANDS | QUALITY_COMMANDS)
ARGUMENTS.update(CLASS_ARGUMENTS | IMAGE_ARGUMENTS)
OPTIONS.update(CLASS_OPTIONS | IMAGE_OPTIONS | QUALITY_OPTIONS)
OWN_OPTIONS.update(OWN_QUALITY_OPTIONS)
COMMANDS.update(FOREST_COMMANDS)
ARGUMENTS.update(FOREST_ARGUMENTS)
OPTIONS.update(FOREST_OPTIONS)
OWN_OPTIONS.update(FOREST_OWN_OPTIONS | TREE_OWN_OPTIONS)
COMMANDS.update(TREE_COMMANDS)
OPTIONS.update(TREE_OPTIONS)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise LandechoError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


def _parser() -> tuple[_Parser, dict[str, _Parser]]:
    parser = _Parser("landecho", description=landecho.__doc__, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"landecho {landecho.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for job, command in COMMANDS.items():
        usage = [ARGUMENTS[name]["metavar"] for name in command.arguments]
        usage += [f"{_spellings(name)[0]} {OPTIONS[name]['metavar']}" for name in command.required]
        child = commands.add_parser(
            job,
            prog=f"landecho {job}",
            usage=f"%(prog)s {' '.join(usage)} [options]",
            help=command.help,
            description=command.help,
            epilog=f"example:\n  landecho {job} {command.example}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        for name in command.arguments:
            child.add_argument(name, **ARGUMENTS[name])
        for name in (*command.required, *command.optional):
            option = OPTIONS[name] | OWN_OPTIONS.get((job, name), {})
            child.add_argument(*_spellings(name), required=name in command.required, **option)
        for name in set(EVERYWHERE) - set(command.optional):
            option = OPTIONS[name] | {"help": argparse.SUPPRESS, "dest": "unused"}
            child.add_argument(*_spellings(name), **option)
    return parser, commands.choices


def _spellings(name: str) -> list[str]:
    return ["-o"] * (name == "output") + ["-n"] * (name == "n") + [f"--{name.replace('_', '-')}"]


def run(words: Sequence[str]) -> int:
    """Run one command line, and return its exit status."""
    parser, commands = _parser()
    try:
        if not words or words[0] not in commands:
            parser.parse_args(words or ["--help"])
        values = vars(commands[words[0]].parse_intermixed_args(words[1:]))
        as_json = values.pop("json")
        values.pop("unused", None)
        result = getattr(landecho, words[0])(**{name: value for name, value in values.items() if value is not None})
    except (LandechoError, OSError) as error:
        print(f"Error: {error if isinstance(error, LandechoError) else _system_fault(error)}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr, flush=True)
        return _STOPPED
    except MemoryError:
        print("Error: Out of memory. Lower --workers or --memory, or use a machine with more.", file=sys.stderr)
        return 2
    summary = result if isinstance(result, dict) else result.summary
    if as_json:
        print(json.dumps(summary, indent=2, allow_nan=False))
    elif words[0] == "info":
        print("\n".join(description_lines(summary)))
    elif not values["quiet"]:
        print("\n".join(summary_lines(summary)))
    return 0


def _system_fault(error: OSError) -> str:
    place = f"{error.filename}: " if error.filename else ""
    return without_secrets(f"{place}{error.strerror or error}. Check the path, its permissions and the free space.")


def main() -> NoReturn:
    # Our matrices are small, and idle BLAS threads spin on the cores that decode points.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects that live to the end. Looking through them for garbage, now and at exit, costs 0.3 s.
    gc.set_threshold(200_000)
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # as a batch system sends when time is up
    status = run(sys.argv[1:])
    if status == _STOPPED:
        os._exit(status)  # without waiting for kernels that are still at work
    gc.freeze()
    sys.exit(status)
