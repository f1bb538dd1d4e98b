"""Which of two answers is better, by a judge or by people. None of it changes a verdict of the gate."""
