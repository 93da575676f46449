"""Gathers what a report shows, so that `_show` computes no metric."""
