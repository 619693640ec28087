"""The `landecho` command."""

import gc
import json
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

import landecho
from landecho.cli.description import description_lines
from landecho.cli.parser import COMMANDS, command_parser, main_parser
from landecho.cli.summary import summary_lines
from landecho.errors import LandechoError, choices, without_secrets

_STOPPED = 128 + signal.SIGINT


def run(words: Sequence[str]) -> int:
    """Run one command line, and return its exit status."""
    try:
        if not words or words[0].startswith("-"):
            main_parser().parse_args(words or ["--help"])
        if words[0] not in COMMANDS:
            raise LandechoError(f"There is no command {words[0]!r}. {choices(words[0], COMMANDS)}")
        values = vars(command_parser(words[0]).parse_intermixed_args(words[1:]))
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
