"""Who decides a comparison: the market judges, a language model, or a host's own function."""
