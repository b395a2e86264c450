"""Every module here is imported for its scenarios."""
