"""Where a difference comes from: its division among users and items, and one user up close."""
