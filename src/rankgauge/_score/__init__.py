"""From matched batches to values per user, and from those to totals, tests and notes."""
