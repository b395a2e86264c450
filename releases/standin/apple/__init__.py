"""The App Store Connect half of the stand-in."""
