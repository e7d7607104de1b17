"""What ccr shows of plans, runs and batches."""
