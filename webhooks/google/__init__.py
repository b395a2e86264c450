"""Google Play real-time developer notifications and the Play Developer API."""
