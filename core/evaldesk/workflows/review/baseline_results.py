"""A baseline's counts, brought up to date with what the ledger knows of the same samples."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from evaldesk.comparison.pairing import compare_cases
from evaldesk.comparison.tallies import as_named_now
from evaldesk.ledger.results import get_results, labelled_results
from evaldesk.ledger.runs import get_bars, get_run
from evaldesk.records.bars import Bars, at_bars_of
from evaldesk.records.baselines import Baseline
from evaldesk.records.labels import Labels
from evaldesk.records.results import Results, labelled_ids, with_labels
from evaldesk.records.rulings import Ruling
from evaldesk.records.scorecards import CaseResult, with_new_scorers
from evaldesk.records.scorers import ScorerId
from evaldesk.workflows.project import Project
from evaldesk.workflows.review.results import at_bars_beside, scored_otherwise


def baseline_results(project: Project, baseline: Baseline, labels: Labels, beside: Results) -> Results:
    """The approved counts, with what has been learnt of those same samples since: new scores, bars and labels.

    A label may always raise the bar. It lowers it only where the candidate's output is
    labelled too: elsewhere the judge's same mistake on the new output would look like a gain, and hide a fall.
    """
    bars = baseline.bars | get_bars(project.ledger, baseline.suite)
    scored = _as_rescored(project, baseline, _with_numbers(project, baseline, beside), beside, bars)
    scored = with_labelled_outputs(project, baseline.run, scored, labels, bars)
    scored = at_bars_beside(scored, beside, bars)
    lowering = _labelled_in(beside, scored) if labels.verdicts else ()
    recurring = (beside.scored[id].hashes for id in labelled_ids(beside.scored)) if lowering else ()
    labels = replace(labels, recurring=frozenset().union(*recurring))
    return Results(baseline=with_local(project, baseline), scored=scored, cases=with_labels(scored, labels, lowering))


def _labelled_in(candidate: Results, approved: Mapping[str, CaseResult]) -> set[str]:
    """The approved cases that have a labelled output there, under their own id or a new one."""
    labelled = labelled_ids(candidate.scored)
    renamed = {candidate.scored[id].fingerprint for id in labelled - approved.keys()}
    return labelled | {id for id in approved.keys() - candidate.scored.keys() if approved[id].fingerprint in renamed}


def with_local(project: Project, baseline: Baseline) -> Baseline:
    """With the hashes of this machine's own settings, which baseline.json does not hold."""
    approved = get_run(project.ledger, baseline.run)
    local = approved.provenance.local if approved else {}
    return replace(baseline, provenance=replace(baseline.provenance, local=local))


def _as_rescored(
    project: Project, baseline: Baseline, approved: dict[str, CaseResult], candidate: Results, bars: Bars
) -> dict[str, CaseResult]:
    """Where the ledger has scored the approved run with scorers that are closer to the candidate's.

    Counts outlive an edit of the target that their scorers saw no change in. A new scorer may tell the two versions
    apart, so an earlier run never speaks for it.
    """
    cases, unlike = dict(approved), scored_otherwise(approved, candidate)
    stored = get_results(project.ledger, baseline.run) if unlike else {}
    for case in unlike:
        now, wanted = stored.get(case.id), candidate.scored[case.id].scorers
        if not now or now.fingerprint != case.fingerprint or len(now.scorers ^ wanted) >= len(case.scorers ^ wanted):
            continue
        if any(each.has_error(now.scorers - case.scorers) for each in now.scorecards):
            continue
        if now.run != case.run:
            scorecards, scorers = as_named_now(at_bars_of(now.scorers, case, bars).scored, now.scorers)
            old, new = case._replace(scorecards=scorecards, scorers=scorers), now._replace(critical=case.critical)
            cases[case.id] = old.within(new.scorers) if new.scorers <= old.scorers else with_new_scorers(old, new)
            continue
        # Samples that predate one of its scorers came from an earlier run.
        earlier = tuple(each for each in case.scorecards if each.unscored)
        if len(now.scorecards) >= (own := len(case.scorecards) - len(earlier)):
            same = case._replace(scorers=now.scorers, scorecards=now.scorecards[:own])
            cases[case.id] = with_new_scorers(case._replace(scorecards=earlier), same)
    return cases


def _with_numbers(project: Project, baseline: Baseline, candidate: Results) -> dict[str, CaseResult]:
    """A baseline.json may lack scores' numbers that the ledger has, of those same samples."""
    cases = dict(baseline.cases)
    if _has_numbers(cases) or not _has_numbers(candidate.scored):
        return cases
    for source in {case.run for case in cases.values()}:
        for id, now in get_results(project.ledger, source).items():
            if (case := cases.get(id)) and case.run == source:
                same = now._replace(scorecards=now.scorecards[: len(case.scorecards)]).within(case.scorers)
                if same.scorers <= now.scorers and _failures(same) == _failures(case):
                    cases[id] = case._replace(scorecards=same.scorecards)
    return cases


def _failures(case: CaseResult) -> Counter[frozenset[ScorerId]]:
    return Counter(scorecard.failed for scorecard in case.scorecards)


def _has_numbers(cases: Mapping[str, CaseResult]) -> bool:
    return any(each.values for scorecards in {case.scorecards for case in cases.values()} for each in scorecards)


def with_labelled_outputs(
    project: Project, approved_run: str, cases: dict[str, CaseResult], labels: Labels, bars: Bars
) -> dict[str, CaseResult]:
    """baseline.json names only the outputs that had labels when it was written.

    Counts that were kept from an earlier run stand for the approved one only as the judge saw both. So a label on an
    output that the approved run lacks cannot lower them, and its own samples take over where labels show them fixed.
    """
    sources = {approved_run, *(case.run for case in cases.values())} if labels.verdicts else ()
    stored = [
        at_bars_of(cases[now.id].scorers, now, bars).within(cases[now.id].scorers)
        for now in labelled_results(project.ledger, sources, labels.verdicts)
        if now.id in cases and now.fingerprint == cases[now.id].fingerprint  # a rescore may have corrected `expected`
    ]
    own = {now.id: now for now in stored if now.run == approved_run}
    found = {}
    for now in (each for each in stored if each.run == cases[each.id].run):
        named = labels.outputs_where(Ruling.is_kinder_than, now) | (own[now.id].hashes if now.id in own else set())
        found[now.id] = _named_after(cases[now.id], now.naming_only(named))
    cases = cases | found
    uncounted = (now for now in own.values() if now.run != cases[now.id].run)
    excused = {now.id: now for now in uncounted if labels.outputs_where(Ruling.is_kinder_than, now)}
    before, after = (with_labels({id: side[id] for id in excused}, labels) for side in (cases, excused))
    fixed = compare_cases(before, after).where(lambda move: move.state == "fixed")
    return cases | {each.id: excused[each.id]._replace(critical=cases[each.id].critical) for each in fixed}


def _named_after(approved: CaseResult, stored: CaseResult) -> CaseResult:
    """The approved scores stay as they are. Each stored output names one sample that scored as it did."""
    scorecards, named = list(approved.scorecards), Counter(each.output_hash for each in approved.scorecards)
    for sample in stored.scorecards[: len(scorecards)]:
        named[sample.output_hash] -= 1
        if not sample.output_hash or named[sample.output_hash] >= 0:
            continue
        for place, each in enumerate(scorecards):
            is_alike = (each.failed, each.errored) == (sample.failed, sample.errored) and each.values <= sample.values
            if is_alike and not (each.output_hash or each.unscored):
                scorecards[place] = each._replace(output_hash=sample.output_hash)
                break
    return approved._replace(scorecards=tuple(scorecards))
