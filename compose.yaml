# One host, behind a proxy that ends TLS. See docs/deployment.md.
name: waybill

x-waybill: &waybill
  build: .
  init: true
  restart: unless-stopped
  env_file: .env
  environment:
    SECRET_KEY: ${SECRET_KEY:?set it in .env}
    DATABASE_URL: postgres://waybill:${POSTGRES_PASSWORD:?set it in .env}@postgres/waybill
    REDIS_URL: redis://valkey:6379/0
    # The port is published on loopback only, so the proxy is the only client.
    FORWARDED_ALLOW_IPS: "*"
    PORT: "8000"
  depends_on:
    migrate:
      condition: service_completed_successfully
    valkey:
      condition: service_started

services:
  web:
    <<: *waybill
    ports: ["127.0.0.1:${PORT:-8000}:8000"]
    stop_grace_period: 15s
    healthcheck:
      test: ["CMD", "python", "-c", "import socket; socket.create_connection(('127.0.0.1', 8000))"]

  worker:
    <<: *waybill
    command: ["waybill", "jobs", "worker"]
    stop_grace_period: 40s

  migrate:
    <<: *waybill
    command: ["waybill", "migrate", "--no-input"]
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:17.6-bookworm
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: waybill
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, because the image's temporary first server answers on the socket.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "waybill"]
      interval: 2s
      retries: 30

  valkey:
    image: valkey/valkey:8.1.4-alpine
    restart: unless-stopped
    command: ["valkey-server", "--save", ""]

volumes:
  postgres:
