"""From a sender's request to a stored notification and its job."""
