"""Making, checking and keeping .ipa and .aab files."""
