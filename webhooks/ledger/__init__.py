"""The one way in which subscriptions and transactions are written."""
