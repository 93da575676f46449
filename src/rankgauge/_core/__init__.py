"""The types and tools that every step uses."""
