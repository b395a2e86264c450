"""Every write to the engine's tables, in the order a job meets them: insert, claim, record."""
