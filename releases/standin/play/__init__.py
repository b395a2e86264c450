"""The Google Play half of the stand-in."""
