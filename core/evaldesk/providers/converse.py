"""The reply of Bedrock's Converse API."""

from evaldesk.providers.chat import Reply
from evaldesk.providers.usage import usage_in
from evaldesk.records.endings import FILTERED
from evaldesk.records.values import Json

_STOP_REASONS = {"guardrail_intervened": "refusal", "content_filtered": FILTERED, "refusal": FILTERED}
"""Its other stop reasons are those of the Messages API, or unknown to it."""


def read_converse(reply: Json) -> Reply:
    """It does not say which model answered."""
    blocks = (reply["output"].get("message") or {}).get("content") or []
    said = (each for block in blocks for each in block.get("citationsContent", {}).get("content") or [block])
    calls = (block["toolUse"] for block in blocks if "toolUse" in block)
    thoughts = (block.get("reasoningContent", {}).get("reasoningText") for block in blocks)
    return Reply(
        text="".join(each.get("text", "") for each in said),
        stop_reason=_STOP_REASONS.get(reply["stopReason"], reply["stopReason"]),
        thinking="\n".join(each["text"] for each in thoughts if each),
        usage=usage_in(reply),
        tool_calls=[{"id": call.get("toolUseId"), "name": call["name"], "arguments": call["input"]} for call in calls],
    )
