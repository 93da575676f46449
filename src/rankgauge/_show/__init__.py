"""Plain data in; text, files and figures out. Nothing here computes a metric."""
