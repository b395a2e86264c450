"""Asking the stores for what never arrived."""
