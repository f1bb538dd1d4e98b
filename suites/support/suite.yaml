name: support
description: A shop's support assistant. It answers in open text from articles that it retrieves, so rubrics do much of the scoring.
target:
  python: agent.py:answer
judge:
  name: stand-in (matches quoted phrases)
  python: judge.py:judge
drafter:
  name: stand-in (edits quoted phrases)
  python: drafter.py:draft
concurrency: 1
checks:
  - {max_length: 600, invariant: true}
  - {no_pii: true, invariant: true}
rubrics: [helpful, well-grounded, discreet]
gate:
  min_pass_rate: 0.6
cases: cases.yaml
