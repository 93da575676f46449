"""Scores and labels with one number to a row, as learning to rank has them."""
