"""From files and tables, as people bring them, to entrants and results."""
