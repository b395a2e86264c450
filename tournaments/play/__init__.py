"""A tournament under way. Whatever changes its course holds the lock on its row."""
