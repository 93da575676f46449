"""Tables, in memory or from a file: their columns, their cells, and whole users."""
