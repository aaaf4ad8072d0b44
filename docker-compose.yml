# Needs an NVIDIA GPU and the NVIDIA Container Toolkit. Without them, add docker-compose.cpu.yml.
name: kgrec

services:
  # Generates the passwords on the first start, and leaves them alone after that.
  secrets:
    image: kgrec-secrets:cpu
    build: {context: ., target: api-cpu}
    pull_policy: build
    command: [kgrec, make-secrets, /secrets, --postgres, "db:5432", --redis, "redis:6379"]
    network_mode: none
    volumes:
      - secrets:/secrets

  worker: &worker
    image: kgrec-worker:gpu
    build: {context: ., target: worker-gpu}
    pull_policy: build # otherwise `up` keeps the image of the code before an upgrade
    init: true
    restart: unless-stopped
    stop_grace_period: 30s
    runtime: nvidia
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: all, capabilities: [gpu]}
    environment:
      KGREC_HOME: /data
      KGREC_SECRETS_DIR: /secrets
    env_file:
      - {path: .env, required: false}
    volumes:
      - data:/data
      - secrets:/secrets:ro
    depends_on:
      db: {condition: service_healthy}
      redis: {condition: service_healthy}
    command: [kgrec, worker]
    shm_size: 2gb # Docker's 64 MB is too small for NCCL
    healthcheck:
      test: [CMD, kgrec, worker, --check]
      interval: 30s
      start_period: 1m

  api:
    <<: *worker
    image: kgrec-api:gpu
    build: {context: ., target: api-gpu}
    command: [kgrec, serve, --host, 0.0.0.0, --port, "8000", --no-worker]
    ports:
      - "127.0.0.1:8000:8000"
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      start_period: 5m # the first start compiles kernels

  db:
    image: postgres:17-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: kgrec
      POSTGRES_DB: kgrec
      POSTGRES_PASSWORD_FILE: /secrets/postgres_password
    shm_size: 256mb
    volumes:
      - postgres:/var/lib/postgresql/data
      - secrets:/secrets:ro
    depends_on:
      secrets: {condition: service_completed_successfully}
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, kgrec]
      interval: 3s
      retries: 20

  redis:
    image: redis:8-alpine
    restart: unless-stopped
    # Only a cache: nothing is saved, and old entries make room for new ones.
    command: [redis-server, /secrets/redis.conf, --port, "6379", --save, "", --maxmemory, 512mb, --maxmemory-policy, allkeys-lru]
    volumes:
      - secrets:/secrets:ro
    depends_on:
      secrets: {condition: service_completed_successfully}
    healthcheck:
      test: [CMD-SHELL, "REDISCLI_AUTH=$$(cat /secrets/redis_password) redis-cli -p 6379 ping | grep -q PONG"]
      interval: 3s
      retries: 20

volumes:
  data:
  postgres:
  secrets:
