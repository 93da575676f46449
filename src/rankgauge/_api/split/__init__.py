"""Splitting a log into train and test."""
