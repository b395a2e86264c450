"""The Django app whose jobs the harness runs."""
