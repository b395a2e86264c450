"""The sub-commands of `manage.py webhooks`, by subject."""
