"""The Calibrate screen: label one output at a time, and watch the judge's measure take shape."""
