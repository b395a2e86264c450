"""Clients for the two stores. Every write is: read, write what is missing, read again."""
