"""The `landecho` command."""

import gc
import json
import os
import sys
from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Annotated, Any

import typer

import landecho
from landecho.cli.commands import COMMANDS, Command
from landecho.cli.options import ARGUMENTS, OPTIONS
from landecho.cli.summary import summary_lines
from landecho.errors import LandechoError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"landecho {landecho.__version__}")
        raise typer.Exit


@app.callback(help=landecho.__doc__)
def _root(
    version: Annotated[bool, typer.Option("--version", help="Show the version.", callback=_show_version)] = False,
) -> None:
    pass


def _calling(job: str, command: Command) -> Callable[..., None]:
    """A function with the command's parameters, which passes those that were given to the job."""

    def call(**values: Any) -> None:
        as_json = values.pop("json")
        try:
            result = getattr(landecho, job)(**{name: value for name, value in values.items() if value is not None})
        except (LandechoError, OSError) as error:
            print(f"Error: {error if isinstance(error, LandechoError) else _system_fault(error)}", file=sys.stderr)
            raise typer.Exit(2) from None
        summary = result if isinstance(result, dict) else result.summary
        if as_json:
            print(json.dumps(summary, indent=2, allow_nan=False))
        elif not values["quiet"]:
            print("\n".join(summary_lines(summary)))

    annotations = {name: ARGUMENTS[name] for name in command.arguments}
    annotations |= {name: OPTIONS[name] for name in (*command.required, *command.optional)}
    defaults = {name: False if OPTIONS[name].__origin__ is bool else None for name in command.optional}
    defaults["folder"] = None
    call.__signature__ = Signature(  # type: ignore[attr-defined]
        [
            Parameter(name, Parameter.KEYWORD_ONLY, default=defaults.get(name, Parameter.empty), annotation=annotation)
            for name, annotation in annotations.items()
        ]
    )
    call.__annotations__ = annotations
    return call


def _system_fault(error: OSError) -> str:
    place = f"{error.filename}: " if error.filename else ""
    return f"{place}{error.strerror or error}. Check the path, its permissions and the free space."


for _job, _command in COMMANDS.items():
    _epilog = f"\b\nExample:\n  landecho {_job} {_command.example}"
    app.command(_job, help=_command.help, epilog=_epilog)(_calling(_job, _command))


def main() -> None:
    # Our matrices are small, and idle BLAS threads spin on the cores that decode points.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects that live to the end. Looking through them for garbage, now and at exit, costs 0.3 s.
    gc.set_threshold(200_000)
    try:
        app(prog_name="landecho")
    finally:
        gc.freeze()
