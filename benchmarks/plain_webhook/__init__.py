"""The project's site, plus the view that one would write from Apple's README."""
