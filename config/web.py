"""Gunicorn's settings: `gunicorn --config python:config.web`."""

import os

wsgi_app = f"{__package__}.wsgi:application"
bind = f"{os.environ.get('WEB_HOST', '127.0.0.1')}:{os.environ.get('PORT', '8000')}"
workers = int(os.environ.get("WEB_CONCURRENCY", "2"))
threads = int(os.environ.get("WEB_THREADS", "4"))
preload_app = True
graceful_timeout = 10
loglevel = "warning"
control_socket_disable = True
