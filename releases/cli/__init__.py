"""The parts of the `releases` command."""
