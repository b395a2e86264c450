"""What code declares: handlers, queues and schedules. Nothing here needs the database."""
