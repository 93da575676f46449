"""Models: anything that can score every item for a user, ranked without holding all scores."""
