{target: {python: "agent.py:answer"}, judge: {python: "judge.py:judge"}, rubrics: [polite], cases: [{id: talk, input: talk}]}
