"""Setting sources up, and finding out whether they work."""
