"""App Store Server Notifications V2 and the App Store Server API."""
