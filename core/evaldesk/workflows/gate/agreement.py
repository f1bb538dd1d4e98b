"""How well the judge agrees with reviewers, as the gate needs it."""

from dataclasses import replace

from evaldesk.records.baselines import Baseline
from evaldesk.records.scorers import ScorerId
from evaldesk.suite.suite import Suite
from evaldesk.workflows.project import Project


def measured_agreement(project: Project, suite: Suite, baseline: Baseline | None) -> dict[ScorerId, float]:
    """The kappa of each rubric that requires one, by scorer id.

    Where the ledger has too few labels, as in CI, the figure that was approved for the same version stands.
    """
    approved = baseline.agreement if baseline else {}
    measured = {}
    for id, rubric in suite.rubrics.items():
        if rubric.min_agreement is not None:
            kappa = _kappa(project, suite, id)
            if (kappa := approved.get(id) if kappa is None else kappa) is not None:
                measured[id] = kappa
    return measured


def _kappa(project: Project, suite: Suite, scorer: ScorerId) -> float | None:
    # Most suites require no agreement, and their gate does without these imports.
    from evaldesk.calibration.pool import Pool
    from evaldesk.calibration.summaries import gate_kappa
    from evaldesk.workflows.rubrics.calibration import calibrate, read_judged_run, runs_judged_by

    run = next(runs_judged_by(project, suite.name, scorer.name), None)
    if run is None:
        return None
    judged = read_judged_run(project, run, scorer.name, ranking=False)
    # An imported rubric is known only by the version under which its verdicts came.
    if not suite.rubrics[scorer].external and judged.pool.scorers != {scorer}:
        pool = Pool((output._replace(scorer=scorer) for output in judged.pool.outputs), judged.pool.salt)
        judged = replace(judged, rubric=suite.rubrics[scorer], pool=pool)
    kappa = gate_kappa(calibrate(project, judged).measures)
    return None if kappa is None else round(kappa, 6)
