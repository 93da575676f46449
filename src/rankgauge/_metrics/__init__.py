"""Pure functions of a `Batch`, and the ways to ask for them."""
