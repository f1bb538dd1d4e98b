"""Compare: a candidate beside its baseline, case by case."""
