"""The servers and processes of one run."""
