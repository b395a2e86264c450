"""Gunicorn's settings: `gunicorn --config python:config.web`."""

from . import environment

environment.load()

wsgi_app = f"{__package__}.wsgi:application"
bind = f"{environment.text('WEB_HOST', '127.0.0.1')}:{environment.number('PORT', 8000)}"
workers = environment.number("WEB_CONCURRENCY", 2)
threads = environment.number("WEB_THREADS", 4)
preload_app = True
graceful_timeout = 10
loglevel = "warning"
control_socket_disable = True
