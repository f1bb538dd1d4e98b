target: {python: agent.py:answer}
judge: {python: judge.py:judge}
checks: [{contains: order}, {not: {tool_called: refund}, invariant: true}]
rubrics: [helpful, polite]
cases:
  - {id: plain, input: plain}
  - {id: terse, input: terse}
  - {id: long, input: long}
  - {id: talk, input: talk, critical: true}
