# Two replicas behind nginx, with Postgres and Redis. See docs/deploy.md.
x-replica: &replica
  build:
    context: ../..
    dockerfile: deploy/Dockerfile
  environment:
    BELFRY_POSTGRES_URL: postgres://belfry:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/belfry?sslmode=disable
    BELFRY_REDIS_URL: redis://redis:6379
    BELFRY_API_KEY: ${BELFRY_API_KEY:?set it in .env}
    BELFRY_JWT_SECRET: ${BELFRY_JWT_SECRET:?set it in .env}
    BELFRY_ALLOWED_ORIGINS: ${BELFRY_ALLOWED_ORIGINS:-}
    # Reachable from the other containers, and not published.
    BELFRY_ADMIN_LISTEN: ":9090"
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }
  stop_grace_period: 45s
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  ulimits: &many-files
    nofile: { soft: 262144, hard: 262144 }

services:
  belfry-1: *replica
  belfry-2: *replica

  proxy:
    image: nginx:stable-alpine
    ports: ["${PROXY_ADDRESS:-127.0.0.1:8080}:80"]
    volumes:
      - ./nginx.conf:/etc/nginx/nginx.conf:ro
      - ../nginx/belfry.conf:/etc/nginx/belfry.conf:ro
    depends_on: [belfry-1, belfry-2]
    restart: unless-stopped
    ulimits: *many-files

  postgres:
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: belfry
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=belfry]
      interval: 2s
      retries: 30
    restart: unless-stopped

  # Belfry rebuilds all that it keeps in Redis, so nothing is saved.
  redis:
    image: redis:7-alpine
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  postgres: {}
