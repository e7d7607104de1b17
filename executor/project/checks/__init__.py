"""What makes a check trustworthy: that tests ran, and that the work did not change how they run."""
