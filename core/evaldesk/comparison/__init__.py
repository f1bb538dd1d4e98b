"""Pairing runs, the gate's verdict, and what to sample next. Pure."""
