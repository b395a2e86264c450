"""From results to strengths, intervals and places. Values in, values out: no database."""

Z_95 = 1.959964  # Standard errors on each side of a 95% interval.
