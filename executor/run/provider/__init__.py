"""A run's dealings with its providers: what they cost, and waiting for them."""
