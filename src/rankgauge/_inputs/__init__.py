"""Readers. Each turns one kind of input into `Lists`: it changes shape and decides nothing."""
