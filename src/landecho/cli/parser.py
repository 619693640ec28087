"""All commands and options put together, and the help pages."""

import argparse
import textwrap
from typing import NoReturn

import landecho
from landecho.cli import (
    class_commands,
    commands,
    forest_commands,
    image_commands,
    options,
    quality_commands,
    tree_commands,
)
from landecho.errors import LandechoError

_FAMILIES = (class_commands, forest_commands, image_commands, quality_commands, tree_commands)
COMMANDS = commands.COMMANDS | {name: each for family in _FAMILIES for name, each in family.COMMANDS.items()}
_OPTIONS = options.OPTIONS | {name: each for family in _FAMILIES for name, each in family.OPTIONS.items()}
_OWN_OPTIONS = {key: each for family in (commands, *_FAMILIES) for key, each in family.OWN_OPTIONS.items()}

_COMMAND_HEADINGS = {
    "whole jobs": ("inventory", "landcover", "trees", "demo"),
    "clouds": ("info", "density", "calibrate", "denoise", "ground", "thin", "normalize", "rasterize", "metrics"),
    "images and maps": ("texture", "pca", "segment", "cluster", "recode", "majority", "sieve", "vectorize"),
    "models and field work": ("train", "predict", "compare", "assess", "sample", "tally"),
}
_OPTION_HEADINGS = {
    "learning and validation": options.LEARNING,
    "models of quantities": options.QUANTITIES,
    "tending": options.TENDING,
    "points": ("channels", "calibrate", *options.METRICS, *options.HEIGHTS, "normalized"),
    "reading": ("x", "y", "band_names", "nodata", *options.CRS, "encoding"),
    "running": options.RUNNING,
}
_HEADING_OF = {name: heading for heading, names in _OPTION_HEADINGS.items() for name in names}


class _Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, usage: str, description: str | None, epilog: str) -> None:
        layout = argparse.RawDescriptionHelpFormatter
        super().__init__(prog, usage, description, epilog, formatter_class=layout, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise LandechoError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


def main_parser() -> argparse.ArgumentParser:
    """For `--help` and `--version`."""
    lines = []
    for heading, names in _COMMAND_HEADINGS.items():
        described = (f"  {name:<11}{COMMANDS[name].help}" for name in names)
        lines += [f"{heading}:", *(textwrap.fill(line, 100, subsequent_indent=" " * 13) for line in described), ""]
    lines.append("`landecho COMMAND --help` gives a command's options and an example.")
    parser = _Parser("landecho", "%(prog)s COMMAND ...", landecho.__doc__, "\n".join(lines))
    parser.add_argument("--version", action="version", version=f"landecho {landecho.__version__}")
    return parser


def command_parser(job: str) -> argparse.ArgumentParser:
    command = COMMANDS[job]
    usage = [options.ARGUMENTS[name]["metavar"] for name in command.arguments]
    usage += [f"{_spellings(name)[0]} {_OPTIONS[name]['metavar']}" for name in command.required]
    example = f"example:\n  landecho {job} {command.example}"
    parser = _Parser(f"landecho {job}", f"%(prog)s {' '.join(usage)} [options]", command.help, example)
    for name in command.arguments:
        parser.add_argument(name, **options.ARGUMENTS[name] | _OWN_OPTIONS.get((job, name), {}))
    groups = {heading: parser.add_argument_group(heading) for heading in _OPTION_HEADINGS}
    for name in (*command.required, *command.optional):
        is_required, option = name in command.required, _OPTIONS[name] | _OWN_OPTIONS.get((job, name), {})
        place = parser if is_required or name not in _HEADING_OF else groups[_HEADING_OF[name]]
        place.add_argument(*_spellings(name), required=is_required, **option)
    for name in set(options.EVERYWHERE) - set(command.optional):
        parser.add_argument(*_spellings(name), **_OPTIONS[name] | {"help": argparse.SUPPRESS, "dest": "unused"})
    return parser


def _spellings(name: str) -> list[str]:
    return ["-o"] * (name == "output") + ["-n"] * (name == "n") + [f"--{name.replace('_', '-')}"]
