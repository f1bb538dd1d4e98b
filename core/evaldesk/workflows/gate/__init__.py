"""The verdict on a run, and its reports."""
