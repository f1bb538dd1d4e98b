"""The `evaldesk` command. Each subcommand is the `command` of its module, imported only when used."""

import atexit
import gc
import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import click
from click.shell_completion import CompletionItem

from evaldesk.files.remarks import mask_remarks
from evaldesk.records.text import visible

COMMANDS = {
    "Start": {
        "open": "Open the workstation (the default).",
        "demo": "Open the workstation on the example suites, offline.",
        "init": "Write a small suite that runs as it is, or a CI workflow.",
        "lint": "Report what makes a suite weak.",
        "suites": "List the suites that CI should gate.",
    },
    "Run and compare": {
        "run": "Run a suite.",
        "gate": "Run a suite and decide whether it may ship.",
        "runs": "List runs.",
        "show": "Show a run, or one of its cases.",
        "diff": "Compare two runs, or set more side by side.",
        "explain": "Print what is needed to fix a run.",
        "blame": "Find the part of a change that broke cases.",
        "prefer": "Ask the judge which of two runs answers better.",
        "report": "Write a run's HTML, Markdown or JUnit report.",
    },
    "Review": {
        "decide": "Accept or reject a regressed case.",
        "choose": "Choose the better of two answers, blind.",
        "note": "Write a note on an output; a #word names a failure mode.",
        "modes": "List, rename or merge failure modes; make a rubric or cases of one.",
        "case": "Add, edit, tag, remove or quarantine a case.",
        "approve": "Make a run the baseline.",
        "baseline": "Show, deepen or restore a suite's baseline.",
        "incident": "List or resolve failures of safety rubrics.",
    },
    "Calibrate": {
        "queue": "List the outputs most worth labelling.",
        "label": "Give your own verdict on an output.",
        "calibrate": "Measure the judge against the labels.",
        "rubric": "Add, edit, replay or restore a rubric, or have an edit suggested.",
        "rescore": "Score a run's outputs again, without calling the target.",
    },
    "Ledger": {
        "import": "Import results, traces, cases, labels, a suite or a bundle.",
        "export": "Write runs, with their labels and decisions, as a bundle; or labels as CSV.",
        "log": "List who approved, decided and labelled what.",
        "verify": "Check the chain of approvals and every baseline.json.",
        "prune": "Free space, keeping all that people's records rest on.",
    },
}
_SUMMARIES = {name: summary for section in COMMANDS.values() for name, summary in section.items()}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_SUMMARIES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _SUMMARIES:
            return None
        command: click.Command = import_module(f"evaldesk_cli.{cmd_name.replace('import', 'imports')}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """Click suggests only commands that are loaded."""
        try:
            return super().resolve_command(ctx, args)
        except click.exceptions.NoSuchCommand as error:
            raise click.exceptions.NoSuchCommand(error.command_name, possibilities=_SUMMARIES, ctx=ctx) from None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["evaldesk.words"] = [*args]
        with _errors_as_exits(ctx):
            names_suite = args and args[0] not in _SUMMARIES and Path(args[0]).exists()
            if args and not names_suite and not ctx.resilient_parsing and re.match(r"(?!-).*[./]", args[0]):
                ctx.fail(f"There is no file or folder {args[0]}.")
            opens = (not args or names_suite) and not ctx.resilient_parsing
            return super().parse_args(ctx, ["open", *args] if opens else args)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        """From the summaries, since importing every command would take a second."""
        commands = [CompletionItem(name, help=text) for name, text in _SUMMARIES.items() if name.startswith(incomplete)]
        return commands + click.Command.shell_complete(self, ctx, incomplete)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for section, commands in COMMANDS.items():
            with formatter.section(section):
                formatter.write_dl([(name.ljust(9), summary) for name, summary in commands.items()])

    def invoke(self, ctx: click.Context) -> Any:
        mask_remarks(_mask_remark, _shows_private)
        with _errors_as_exits(ctx):
            return super().invoke(ctx)


def _shows_private() -> bool:
    from evaldesk_cli.output import shows_private

    return shows_private(err=True)


def _mask_remark(text: str) -> str:
    from evaldesk.workflows.printing import mask_remark

    return mask_remark(text)


@contextmanager
def _errors_as_exits(ctx: click.Context) -> Iterator[None]:
    """Python and click would exit 1, which is the gate's `block`."""
    try:
        yield
    except click.exceptions.Exit:
        raise
    except click.UsageError as error:
        from evaldesk_cli.output import masked

        error.message = masked(error.message)  # type: ignore[misc]
        raise
    except (KeyboardInterrupt, click.Abort):
        sys.exit(130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the last flush fails again
        sys.exit(2)
    except Exception as error:
        try:
            _print_error(error, ctx.meta["evaldesk.words"])
        except Exception as obstacle:
            with suppress(OSError):
                click.echo(f"Error: its words could not be checked for keys ({type(obstacle).__name__}).", err=True)
        sys.exit(2)


def _print_error(error: Exception, words: list[str]) -> None:
    from evaldesk.records.errors import EvaldeskError
    from evaldesk.workflows.crashes import explain_error
    from evaldesk.workflows.logs import error_for_log
    from evaldesk_cli.output import masked, shows_private

    if isinstance(error, EvaldeskError) and not shows_private(err=True):
        message = error_for_log(error, words, "--with-text" in words)
    else:
        # Click raises its own when an editor fails or is missing, which is no fault in evaldesk.
        message = error.message if isinstance(error, click.ClickException) else explain_error(error)
    click.echo(f"Error: {visible(masked(message))}", err=True)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="evaldesk")
def evaldesk() -> None:
    """Did this change make the agent worse, where, and who said it may ship?

    With no command, or with a suite's folder or a file of traces, this opens the workstation.
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Measured: without this, gating 10,000 cases takes a fifth longer, and keys on long outputs miss 50 ms by far.
    gc.set_threshold(100_000, 20, 100)
    atexit.register(gc.freeze)  # skips the last collection, which takes 0.4 s once a provider's SDK is loaded
    evaldesk(prog_name="evaldesk")
