"""Arguments and options that several commands share."""

from pathlib import Path

import click

suite_argument = click.argument("folder", metavar="SUITE", type=click.Path(path_type=Path))
run_argument = click.argument("reference", metavar="RUN")
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document and nothing else.")
by_option = click.option("--by", metavar="NAME", help="Who you are. Default: EVALDESK_REVIEWER, or your name in git.")
