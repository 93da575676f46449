"""Files of any format, opened as tables or as plain objects."""
