release: python manage.py migrate --no-input
web: env WEB_HOST=0.0.0.0 python -m gunicorn --config python:config.web
worker: python manage.py jobs worker
