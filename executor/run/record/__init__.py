"""What ccr stores about a run: its state, its events and each attempt's texts."""
