"""Rankings or a model, and the truth: where each truth item stands."""
