"""A host with its own user model, admin site, language and time zone."""
