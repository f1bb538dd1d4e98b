"""What differs from what was approved."""

from collections.abc import Iterator, Mapping

from evaldesk.comparison.differences import target_differences
from evaldesk.comparison.rules.facts import Facts
from evaldesk.comparison.verdict import Reason
from evaldesk.records.baselines import Baseline
from evaldesk.records.text import listed
from evaldesk.suite.policy import Policy


def reasons(facts: Facts) -> Iterator[Reason]:
    if (baseline := facts.baseline) is None:
        yield Reason(
            "review",
            "no_baseline",
            "There is no baseline.",
            f"Review this run, then: evaldesk approve {facts.run.id} --reason TEXT",
        )
        return
    approve = "Check that this is meant, then approve the run."
    if facts.suite_changes:
        changes = "; ".join(facts.suite_changes[:6]) + ("; and more" if facts.suite_changes[6:] else "")
        yield Reason("review", "suite_changed", f"The suite differs from the one approved: {changes}.", approve)
    if settings := _setting_changes(facts, baseline):
        yield Reason("review", "gate_changed", f"The gate's settings changed: {'; '.join(settings)}.", approve)
    if changed := target_differences(baseline.provenance, facts.run.provenance):
        finding = f"The target changed ({listed(changed)}), so the baseline should be renewed."
        yield Reason("review" if facts.policy.renew else "pass", "renew", finding, "Approve the run that ships.")


def _setting_changes(facts: Facts, baseline: Baseline) -> list[str]:
    old, new = _flat(baseline.gate), _flat(gate_settings(facts.policy, facts.agreement))
    changes = [
        f"{key} {old.get(key, 'unset')} -> {new.get(key, 'unset')}" for key in old | new if old.get(key) != new.get(key)
    ]
    lifted = {guard.name for guard in baseline.guards - facts.run.guards}
    imposed = {guard.name for guard in facts.run.guards - baseline.guards}
    verbs = {
        "no longer blocks": lifted - imposed,
        "now blocks": imposed - lifted,
        "blocks differently": lifted & imposed,
    }
    return changes + [f"{name} {verb}" for verb, names in verbs.items() for name in sorted(names)]


def gate_settings(policy: Policy, agreement: Mapping[str, tuple[float | None, float]]) -> dict[str, object]:
    """What an approval fixes of the gate."""
    required = {rubric: least for rubric, (_, least) in agreement.items()}
    return policy.written() | ({"min_agreement": required} if required else {})


def _flat(settings: Mapping[str, object], prefix: str = "") -> dict[str, object]:
    flat: dict[str, object] = {}
    for key, value in settings.items():
        flat |= _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat
