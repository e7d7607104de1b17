"""What several test modules share: a scratch user, drivers, mock servers and fixtures."""
