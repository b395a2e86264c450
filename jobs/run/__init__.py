"""Running claimed jobs: from a batch, through its handlers, to their outcomes."""
