"""What a person should know before a merge: protected files, deletions, and each check's evidence."""
