"""Options that the `import` commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])
Pairs = list[tuple[str, str]]

file_argument = click.argument("path", metavar="FILE", type=click.Path(path_type=Path))
suite_option = click.option(
    "--suite", "folder", required=True, metavar="SUITE", type=click.Path(path_type=Path), help="The suite's folder."
)
name_option = click.option("--name", default="", metavar="NAME", help="What to call the run.")


def pairs_option(flag: str, name: str, metavar: str, help: str) -> Callable[[Command], Command]:
    """An option of the form A=B that may be repeated."""

    def split(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> Pairs:
        parts = [value.partition("=") for value in values]
        for left, equals, right in parts:
            if not (left.strip() and equals):
                raise click.BadParameter(f'"{left}{equals}{right}" must have the form {metavar}.')
        return [(left.strip(), right.strip()) for left, _, right in parts]

    return click.option(flag, name, multiple=True, metavar=metavar, callback=split, help=help)


map_option = pairs_option("--map", "mapping", "OURS=THEIRS", "Read one of our fields from a field of another name.")
where_option = pairs_option("--where", "where", "FIELD=VALUE", "Take only the rows with this value.")
redact_option = click.option(
    "--redact/--no-redact", default=True, help="Replace personal data with placeholders. On by default."
)
