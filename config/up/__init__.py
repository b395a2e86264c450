"""`up` runs in two stages, because Django's settings are fixed before any command starts.

`launch` starts the servers and then `site`, in a process whose settings name them.
"""
