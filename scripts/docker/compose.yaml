# Untested: no Docker engine has run this file yet.
# Put POSTGRES_PASSWORD and your keys in .env. `docker compose logs web` shows the sign-in link.
x-evalsite: &evalsite
  build:
    context: ../..
    dockerfile: scripts/docker/Dockerfile
  init: true
  restart: unless-stopped
  env_file: .env
  environment:
    DATABASE_URL: postgres://evalsite:${POSTGRES_PASSWORD:?set it in .env}@postgres/evalsite
    REDIS_URL: redis://redis/0
  volumes: [home:/data]
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_started}

services:
  web:
    <<: *evalsite
    ports: ["127.0.0.1:8000:8000"]
  worker:
    <<: *evalsite
    command: [evalsite, worker, --slots, "8"]
    shm_size: 1gb
    stop_grace_period: 45s
    deploy: {replicas: 2}
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: evalsite
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck: {test: [CMD, pg_isready, -U, evalsite], interval: 2s, retries: 30}
  redis:
    image: redis:7

volumes:
  home:
  postgres:
