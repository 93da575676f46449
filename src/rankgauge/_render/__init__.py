"""Showing results: plain data in, strings and figures out."""
