name: booking
description: A restaurant's booking agent. It returns JSON and calls tools, so checks do all the scoring.
target:
  python: agent.py:answer
concurrency: 1
checks:
  - {is_json: true, invariant: true}
  - {json_path: $.category, one_of: [book, cancel, other]}
  - {json_path: $.status, one_of: [done, needs_info, refused]}
  - {max_length: 600, invariant: true}
gate:
  min_pass_rate: 0.7
cases: cases.yaml
