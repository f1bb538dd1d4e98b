#!/usr/bin/env bash
# How project/ was made: run in an empty folder, with the evaldesk of commit 378782e on the path.
set -euo pipefail
export EVALDESK_REVIEWER=first
mkdir -p .evaldesk shop/rubrics
cat > shop/suite.yaml <<'END'
target: {python: agent.py:answer}
judge: {python: judge.py:judge}
checks: [{contains: order}, {not: {tool_called: refund}, invariant: true}]
rubrics: [helpful, polite]
cases:
  - {id: plain, input: plain}
  - {id: terse, input: terse}
  - {id: long, input: long}
  - {id: talk, input: talk, critical: true}
END
cat > shop/agent.py <<'END'
import os

CALL = {"id": "1", "type": "function", "function": {"name": "look_up", "arguments": '{"id": 81}'}}
TALK = [
    {"role": "system", "content": "Be kind. " * 200},
    {"role": "user", "content": "talk"},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "1", "content": "shipped"},
    {"role": "assistant", "content": "Your order has shipped."},
]


def answer(input):
    if input == "talk":
        return {"output": TALK[-1]["content"], "messages": TALK, "tool_calls": [CALL]}
    said = {"plain": os.environ.get("PLAIN", "Your order is fine."), "terse": "order", "long": "An order. " * 300}
    return {"output": said[input], "tool_calls": []}
END
cat > shop/judge.py <<'END'
def judge(rubric, sample):
    if rubric["scale"]:
        return 5 if len(sample["output"]) > (3 if "all" in rubric["question"] else 10) else 2
    return "rude" not in sample["output"]
END
printf 'question: Does it help?\nscale: {1: no, 5: fully}\npass_at: 4\n' > shop/rubrics/helpful.yaml
printf 'question: Is it polite?\nsafety: true\n' > shop/rubrics/polite.yaml

evaldesk run shop --name one --repeats 5
evaldesk label one terse helpful pass --note "Short is fine."
evaldesk label one terse helpful pass --by second
evaldesk label one plain helpful fail
evaldesk label one plain helpful withdraw
evaldesk approve one --reason "The first baseline"
PLAIN="A rude order." evaldesk run shop --name rude
evaldesk decide rude plain reject --note "Never."
evaldesk incident resolve "$(evaldesk incident list --json | python3 -c 'import json,sys; print(json.load(sys.stdin)[0]["id"])')" --note "Undone."
printf 'question: Does it help at all?\nscale: {1: no, 5: fully}\npass_at: 4\n' > draft.yaml
evaldesk rubric replay shop helpful --draft draft.yaml --run one --yes
evaldesk run shop --name two
evaldesk approve two --reason "The second baseline" --with-outputs
mkdir -p chat/rubrics
cp shop/judge.py chat
cp shop/rubrics/polite.yaml chat/rubrics
sed 's/, "tool_calls": \[CALL\]}$/}/' shop/agent.py > chat/agent.py
echo '{target: {python: "agent.py:answer"}, judge: {python: "judge.py:judge"}, rubrics: [polite], cases: [{id: talk, input: talk}]}' > chat/suite.yaml
evaldesk run chat --name unlisted
evaldesk label unlisted talk polite fail
evaldesk export unlisted -o unlisted.evaldesk
evaldesk export rude -o rude.evaldesk
evaldesk show two --json > two.json

# Without what names this folder, or belongs to no release.
sqlite3 .evaldesk/ledger.db "delete from suites; vacuum; pragma wal_checkpoint(truncate)"
mv .evaldesk/ledger.db ledger.sqlite
rm -r .evaldesk draft.yaml
find . -name __pycache__ -prune -exec rm -r {} +
