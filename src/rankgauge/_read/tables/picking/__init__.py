"""Which column of a table holds what, by the names of all."""
