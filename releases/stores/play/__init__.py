"""The Google Play Developer API."""
