"""Three parsers for a block of text. Only the slowest, plain Python, reports faults."""
