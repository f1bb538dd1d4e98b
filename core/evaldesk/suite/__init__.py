"""Reading and editing suites, cases, rubrics and baseline.json."""
