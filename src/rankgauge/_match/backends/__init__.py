"""Arithmetic alone: arrays in, arrays out. A back end knows no ids, plan or notes."""
