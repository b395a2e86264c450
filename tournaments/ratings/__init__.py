"""From results to strengths, intervals and places. Values in, values out: no database."""
