"""Logs of interactions: their rows in the order given, and their times."""
