"""The guesses about a file's layout, all in one place."""
