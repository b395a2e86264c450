"""The database backend when there is neither a DATABASE_URL nor a running `up`."""
