import click

from evaldesk.records.text import counted, local_time
from evaldesk.workflows.project import Project
from evaldesk.workflows.upkeep.prune import KEEP, OLDER_THAN_DAYS, prune
from evaldesk_cli.options import json_option
from evaldesk_cli.output import print_json, print_table, say
from evaldesk_cli.progress import progress_bar

_NOUNS = {"inputs": "unused input", "texts": "unused text", "verdicts": "expired verdict", "locks": "lock file"}


@click.command("prune")
@click.option(
    "--keep", type=click.IntRange(0), default=KEEP, metavar="N", help=f"Keep each suite's newest N runs ({KEEP})."
)
@click.option(
    "--older-than",
    type=click.FloatRange(0, 36_500),
    default=OLDER_THAN_DAYS,
    metavar="DAYS",
    help=f"Remove only runs older than this ({OLDER_THAN_DAYS}).",
)
@click.option("--dry-run", is_flag=True, help="Say what would go, and remove nothing.")
@json_option
def command(keep: int, older_than: float, dry_run: bool, as_json: bool) -> None:
    """Remove old runs and expired judge verdicts, and shrink the ledger.

    A run stays if it is still going, or if a label, sheet, decision, incident, approval or baseline.json rests on it.

    \b
    Examples:
      evaldesk prune --dry-run
      evaldesk prune --keep 3 --older-than 0
    """
    with progress_bar("pruning"):
        pruned = prune(Project.find(), keep, older_than, dry_run)
    if as_json:
        counts = {"kept": pruned.kept, **pruned.leftovers, "freed_bytes": pruned.freed}
        print_json({"dry_run": dry_run, "runs": [run.id for run in pruned.runs], **counts})
        return
    if pruned.runs:
        rows = ((run.id, run.name, run.suite, local_time(run.started_at)) for run in pruned.runs)
        print_table(("id", "name", "suite", "started"), rows)
    leftovers = [counted(count, _NOUNS[kind]) for kind, count in pruned.leftovers.items() if count]
    what = f"{', '.join([counted(len(pruned.runs), 'run'), *leftovers])}, keeping {counted(pruned.kept, 'run')}"
    say(f"Would remove {what}." if dry_run else f"Removed {what}. Freed {pruned.freed / 1e6:,.1f} MB.")
