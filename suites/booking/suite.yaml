name: booking
description: A restaurant's booking agent. It holds conversations and changes a database, so checks do all the scoring.
target:
  python: agent.py:answer
  setup: restaurant.py:open_restaurant
  isolate: false  # each sample keeps its database in its session
simulator:
  name: stand-in (says quoted phrases)
  python: guest.py:reply
concurrency: 1
checks:
  - {no_pii: true, invariant: true}
gate:
  min_pass_rate: 0.6
cases: cases.yaml
