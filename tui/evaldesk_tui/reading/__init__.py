"""The transcript reader, which Compare and Calibrate share."""
