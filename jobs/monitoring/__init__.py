"""What machines ask and are told: health, metrics, alerts and the heartbeat ping."""
