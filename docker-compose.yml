# `sh deploy/secrets.sh && docker compose up --detach --wait` starts it all. See docs/operating.md.
name: sightword

x-environment: &environment
  SIGHTWORD_DATABASE_URL: postgresql://sightword:${POSTGRES_PASSWORD:?run `sh deploy/secrets.sh` to make the secrets}@postgres:5432/sightword
  SIGHTWORD_BROKER_URL: redis://:${REDIS_PASSWORD:?run `sh deploy/secrets.sh` to make the secrets}@redis:6379/0
  SIGHTWORD_S3_URL: http://minio:9000
  SIGHTWORD_S3_ACCESS_KEY: ${S3_ACCESS_KEY:?run `sh deploy/secrets.sh` to make the secrets}
  SIGHTWORD_S3_SECRET_KEY: ${S3_SECRET_KEY:?run `sh deploy/secrets.sh` to make the secrets}

x-service: &service
  restart: unless-stopped
  security_opt: [no-new-privileges:true]
  networks: [inside]
  logging:
    driver: local

x-sightword: &sightword
  <<: *service
  image: sightword:local
  pull_policy: never
  init: true
  read_only: true
  cap_drop: [ALL]
  environment: *environment
  env_file:
    - {path: sightword.env, required: false}
  volumes:
    - weights:/weights:ro
    - cache:/cache
    - /tmp  # each container's own, and on disk: an upload may be gigabytes
  depends_on:
    weights: {condition: service_completed_successfully}

x-worker: &worker
  <<: *sightword
  stop_grace_period: 630s  # a batch is stopped after 600
  healthcheck:
    test: [CMD, sightword, probe, /tmp/pulse]
    interval: 30s
    timeout: 10s
    start_period: 120s

services:
  migrate:
    <<: *sightword
    build: .
    pull_policy: build
    restart: "no"
    command: [migrate]
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}
      minio: {condition: service_healthy}

  # Downloads the encoder unless the volume has it, and tunes it to this CPU.
  weights:
    <<: *sightword
    restart: "no"
    command: [models, fetch]
    networks: [inside, outside]
    volumes:
      - weights:/weights
      - cache:/cache
      - /tmp
    depends_on:
      migrate: {condition: service_completed_successfully}

  gateway:
    <<: *sightword
    command: [serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *environment
      SIGHTWORD_API_KEY: ${ADMIN_KEY:?run `sh deploy/secrets.sh` to make the secrets}
    networks: [inside, outside]
    ports: ["127.0.0.1:${GATEWAY_PORT:-8000}:8000"]
    stop_grace_period: 30s
    healthcheck:
      test: [CMD, python, -c, "import http.client as h; c = h.HTTPConnection('127.0.0.1:8000'); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
      interval: 30s
      timeout: 10s
      start_period: 120s

  features:
    <<: *worker
    command: [worker, features, --concurrency, "2", --pulse, /tmp/pulse]
    networks: [inside, outside]  # for source buckets on other servers

  annotation:
    <<: *worker
    command: [worker, annotation, --pulse, /tmp/pulse]

  segmentation:
    <<: *worker
    command: [worker, segmentation, --pulse, /tmp/pulse]

  indexing:
    <<: *worker
    command: [worker, indexing, --pulse, /tmp/pulse]

  postgres:
    <<: *service
    image: postgres:18.6-alpine
    shm_size: 256m
    environment:
      POSTGRES_USER: sightword
      POSTGRES_DB: sightword
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run `sh deploy/secrets.sh` to make the secrets}
    volumes: [postgres:/var/lib/postgresql]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, sightword]
      interval: 5s
      start_period: 60s

  # Redis holds nothing that is not also in the catalog, so it saves nothing.
  redis:
    <<: *service
    image: redis:8.8-alpine
    command: [redis-server, --port, "6379", --save, "", --requirepass, "${REDIS_PASSWORD:?run `sh deploy/secrets.sh` to make the secrets}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run `sh deploy/secrets.sh` to make the secrets}
    healthcheck:
      test: [CMD, redis-cli, -e, -p, "6379", ping]
      interval: 5s

  minio:
    <<: *service
    image: ${OBJECT_STORE_IMAGE:-pgsty/silo:RELEASE.2026-11-12T00-00-00Z}
    command: [server, /data, --address, 0.0.0.0:9000, --certs-dir, /tmp/certs]
    environment:
      MINIO_ROOT_USER: ${S3_ACCESS_KEY:?run `sh deploy/secrets.sh` to make the secrets}
      MINIO_ROOT_PASSWORD: ${S3_SECRET_KEY:?run `sh deploy/secrets.sh` to make the secrets}
      MINIO_BROWSER: "off"
      MINIO_CALLHOME_ENABLE: "off"
      MINIO_UPDATE: "off"
    volumes: [objects:/data]
    healthcheck:
      test: [CMD, curl, --fail, --silent, http://127.0.0.1:9000/minio/health/cluster]
      interval: 5s
      start_period: 60s

networks:
  inside:
    internal: true
  outside:

volumes:
  postgres:
  objects:
  weights:
  cache:
