"""Evaluation in a loop, where the truth and the history come with each batch."""
