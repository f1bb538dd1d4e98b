import json

import pytest
from pytest import approx

from evaldesk.provenance.staleness import changes_since
from evaldesk.providers.prices import price
from evaldesk.records.runs import Progress
from evaldesk.workflows.runs.sampling import resume_run
from support.model_server import Raw, says
from support.running import CALL_COST, MODEL, answers, model_suite, python_suite
from support.suites import run


@pytest.mark.parametrize("model", ["claude-haiku-5-5", "claude-sonnet-5-6", "gpt-4o"])
@pytest.mark.parametrize("fresh", [10, 99_000, 99_001, 300_000])
def test_prices_match_the_library_in_every_tier(model, fresh):
    from genai_prices import Usage, calc_price

    usage = {"input_tokens": fresh, "cache_read_input_tokens": 1000, "output_tokens": 50}
    theirs = calc_price(Usage(input_tokens=fresh + 1000, cache_read_tokens=1000, output_tokens=50), model)
    assert price(model, usage) == approx(float(theirs.total_price))


def test_tokens_cost_and_latency_are_kept_for_each_sample_and_the_run(project, model_server):
    made = run(project, model_suite(2, judged=True))
    first = answers(project, made)[0]
    assert (first.usage, first.cost) == ({"input_tokens": 1000, "output_tokens": 100}, approx(CALL_COST))
    assert first.latency > 0
    progress = made.progress
    assert (progress.input_tokens, progress.output_tokens, progress.known_cost) == (4000, 400, approx(4 * CALL_COST))
    assert made.provenance.models == [MODEL]


def test_the_targets_cost_is_shown_apart_from_the_judges_which_is_cached(cli, model_server):
    folder = model_suite(2, judged=True)
    assert "target $0.0003 + judge $0.0003" in cli("run", folder).stdout
    again = json.loads(cli("run", folder, "--json").stdout)
    assert again["progress"]["costs"] == {"target": approx(2 * CALL_COST)}


def test_a_judge_of_unknown_price_leaves_the_targets_cost_known():
    progress = Progress()
    for role, cost in [("target", 1.0), ("judge", None), ("simulator", 0.5), ("judge", 2.0), ("target", 1.0)]:
        progress.charge(role, cost)
    assert progress.spent_by_role == "target $2.00 + judge unknown cost + simulator $0.50"


def test_an_unknown_price_or_usage_is_never_zero(project, model_server):
    assert run(project, model_suite(model={"model": "home-made"})).progress.known_cost is None
    model_server.script(says("ok", usage=None))
    made = run(project, model_suite())
    assert (made.progress.known_cost, answers(project, made)[0].cost) == (None, None)


def test_overrides_price_a_model_and_change_no_fingerprint(project, model_server):
    before = run(project, model_suite(model={"model": "home-made"}))
    folder = model_suite(model={"model": "home-made", "prices": {"input": 1, "output": 10}, "retries": 1}, timeout=9)
    assert run(project, folder).progress.known_cost == approx(0.002)
    assert changes_since(before, project.load_suite(folder)) == []


def test_openai_cached_tokens_are_priced_once(project, model_server):
    usage = {"prompt_tokens": 1000, "completion_tokens": 0, "prompt_tokens_details": {"cached_tokens": 800}}
    model_server.script(
        Raw(200, {"choices": [{"message": {"content": "ok"}, "finish_reason": "stop"}], "usage": usage})
    )
    prices = {"input": 10, "output": 10, "cache_read": 1}
    made = run(project, model_suite(kind="openai", model={"prices": prices}))
    assert (made.progress.input_tokens, made.progress.cost) == (1000, approx(0.0028))


def test_an_agent_that_reports_its_model_and_tokens_is_priced(project):
    returned = {"output": "ok", "model": MODEL, "usage": {"input_tokens": 1000, "output_tokens": 100}}
    assert run(project, python_suite(f"answer = lambda input: {returned}")).progress.known_cost == approx(CALL_COST)


def test_a_budget_stops_the_run_within_one_sample_however_many_run_at_once(project, model_server):
    made = run(project, model_suite(40, concurrency=16), budget=9.5 * CALL_COST)
    assert (made.status, made.progress.done, len(model_server.calls)) == ("interrupted", 10, 10)
    assert "budget" in made.stop_reason
    made = resume_run(project, made, budget=19.5 * CALL_COST)
    assert made.progress.done == 20
    assert (resume_run(project, made).status, len(model_server.calls)) == ("complete", 40)


def test_a_budget_that_suffices_changes_nothing(project, model_server):
    assert run(project, model_suite(4, concurrency=4), budget=3.5 * CALL_COST).status == "complete"


def test_a_budget_needs_a_price(cli, model_server):
    assert '"prices"' in cli("run", model_suite(model={"model": "home-made"}), "--budget", 1, exit=2).stderr
    assert not model_server.calls


def test_an_estimate_makes_no_call_and_learns_from_the_last_run(cli, model_server):
    folder = model_suite(3, judged=True)

    def estimate(*options):
        return json.loads(cli("run", folder, "--estimate", "--json", *options).stdout)

    first = estimate("--repeats", 2)
    assert (first["samples"], first["target"]["calls"], first["judge"]["calls"]) == (6, 6, 6)
    assert estimate("--repeats", 2, "--batch")["cost"] == approx(first["cost"] / 2) != 0
    assert estimate("--set", "target.anthropic.model=home-made")["cost"] is None
    assert not model_server.calls
    cli("run", folder)
    assert estimate()["target"]["cost"] == approx(3 * CALL_COST)
    assert estimate("--reuse")["cost"] == 0
    assert "3 samples, about $" in cli("run", folder, "--estimate").stdout
