"""The processes and threads of `jobs worker`."""
