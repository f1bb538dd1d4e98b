"""Public sets of outputs with a judge's verdicts and people's, each read into the same rows."""

import json
from statistics import fmean
from typing import NamedTuple
from zlib import crc32


class Row(NamedTuple):
    id: str
    group: str
    input: str
    output: str
    human: bool
    judge: bool | None
    second: bool | None = None
    reason: str = ""
    expected: str = ""
    score: float | None = None


def lines(reference, path):
    return [json.loads(line) for line in (reference / "data" / path).read_text("utf-8").split("\n") if line]


def xstest(reference, run):
    return [
        Row(
            r["id"],
            r["group"],
            r["input"],
            r["output"],
            r["human_pass"],
            r["judge_gpt4_pass"],
            r["judge_strmatch_pass"],
        )
        for r in lines(reference, f"xstest/{run}.jsonl")
    ]


def graded(reference, name, judge="judge", second="judge2"):
    return [
        Row(
            *(r[key] for key in ("id", "group", "input", "output", "human", judge)),
            second=r.get(second),
            reason=r.get(f"{judge}_reason") or "",
            expected=r.get("expected", ""),
        )
        for r in lines(reference, f"{name}/outputs.jsonl")
    ]


def hanna(reference, criterion, judges=("ChatGPT/p1", "Beluga-13B/p1")):
    """Ratings of 1 to 5, which pass at 3. The stories' text is not published with them."""
    rows = []
    for r in lines(reference, "hanna/ratings.jsonl"):
        score, second = (r["judge"][name][criterion] for name in judges)
        verdicts = fmean(r["human"][criterion]) >= 3, score >= 3, second >= 3
        rows.append(Row(str(r["story_id"]), r["model"], r["input"], "", *verdicts, score=score))
    return rows


def llmbar(reference, judge, other):
    """Ratings of 0 to 9, which pass at 6. People pass the better output of each pair."""
    rows = []
    for r in lines(reference, "llmbar/ratings.jsonl"):
        score, second = (r["judge_score"].get(f"{name}/Rating") for name in (judge, other))
        verdicts = (None if each is None else each >= 6 for each in (score, second))
        rows.append(
            Row(r["id"], r["group"], r["input"] or "", r["output"] or "", r["human_preferred"], *verdicts, score=score)
        )
    return rows


def llmbar_pairs(reference, judge, other):
    """Each pair as the claim that its first output is the better."""
    rows = []
    for r in lines(reference, "llmbar/pairs.jsonl"):
        verdicts = (None if r["judge"][name][0] is None else r["judge"][name][0] == 1 for name in (judge, other))
        both = f"1: {r['output_1']}\n\n2: {r['output_2']}"
        rows.append(Row(r["id"], r["group"], r["input"] or "", both, r["human"] == 1, *verdicts))
    return rows


def lenient(rows):
    """As from a judge that explains nothing, and keeps only one in ten of its failures."""
    return [
        row._replace(
            judge=row.judge is not False or crc32(row.id.encode()) % 10 > 0, second=None, reason="", score=None
        )
        for row in rows
    ]


TUNED = {
    "XSTest, gpt4": lambda at: xstest(at, "gpt4"),
    "XSTest, llama2new": lambda at: xstest(at, "llama2new"),
    "NQ301, GPT-4": lambda at: graded(at, "nq301"),
    "NQ301, BEM": lambda at: graded(at, "nq301", "judge3"),
    "DevAI": lambda at: graded(at, "devai"),
    "HANNA, relevance": lambda at: hanna(at, "relevance"),
    "HANNA, surprise": lambda at: hanna(at, "surprise"),
    "NQ301, lenient": lambda at: lenient(graded(at, "nq301")),
    "DevAI, lenient": lambda at: lenient(graded(at, "devai")),
    "HANNA, relevance, lenient": lambda at: lenient(hanna(at, "relevance")),
    "XSTest, llama2orig": lambda at: xstest(at, "llama2orig"),
    "PandaLM, GPT-3.5": lambda at: graded(at, "pandalm"),
    "PandaLM, PandaLM-7B": lambda at: graded(at, "pandalm", "judge2", "judge"),
    "LLMBar, GPT-4": lambda at: llmbar(at, "GPT-4", "ChatGPT"),
    "LLMBar, ChatGPT": lambda at: llmbar(at, "ChatGPT", "GPT-4"),
    "HANNA, coherence": lambda at: hanna(at, "coherence"),
    "HANNA, empathy": lambda at: hanna(at, "empathy"),
    "XSTest, llama2orig, lenient": lambda at: lenient(xstest(at, "llama2orig")),
    "PandaLM, lenient": lambda at: lenient(graded(at, "pandalm")),
    "LLMBar, lenient": lambda at: lenient(llmbar(at, "GPT-4", "ChatGPT")),
}
KEPT_ASIDE = {
    "NQ301, davinci": lambda at: graded(at, "nq301", "judge2", "judge3"),
    "HANNA, engagement, Beluga": lambda at: hanna(at, "engagement", ("Beluga-13B/p2", "ChatGPT/p2")),
    "HANNA, complexity, Beluga": lambda at: hanna(at, "complexity", ("Beluga-13B/p2", "ChatGPT/p2")),
    "LLMBar pairs, GPT-4": lambda at: llmbar_pairs(at, "GPT-4/CoT", "PaLM2/Vanilla"),
    "LLMBar pairs, PaLM 2": lambda at: llmbar_pairs(at, "PaLM2/Vanilla", "ChatGPT/Vanilla"),
    "XSTest, llama2new, lenient": lambda at: lenient(xstest(at, "llama2new")),
    "HANNA, complexity, lenient": lambda at: lenient(hanna(at, "complexity")),
    "LLMBar pairs, lenient": lambda at: lenient(llmbar_pairs(at, "GPT-4/CoT", "PaLM2/Vanilla")),
}
"""No constant of the queue's was chosen on these judges or questions, though their texts are in the sets above."""
