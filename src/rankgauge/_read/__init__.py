"""Anything a user passes, read into `Lists`."""
