# The service on PostgreSQL: one web process, and workers that scan. See docs/install.md.
name: mcp-audition

x-audition: &audition
  build: .
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  # Each container gets a volume of its own for packages. All that must last is in the database.
  volumes: [/data]
  networks: [database, outside]
  depends_on:
    database:
      condition: service_healthy

x-database: &database
  MCP_AUDITION_DATABASE: postgres://audition:${POSTGRES_PASSWORD:?put a password of letters and digits in .env}@database/audition

services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: audition
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: [database:/var/lib/postgresql/data]
    networks: [database]
    healthcheck:
      # Over TCP, as the server that first sets the database up listens on its socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=audition]
      interval: 5s
      retries: 20

  # It faces the network and scans nothing, so it keeps all of Docker's restrictions.
  web:
    <<: *audition
    command: [serve, --listen=0.0.0.0:8080, --workers=0]
    environment:
      <<: *database
      MCP_AUDITION_PUBLIC_URL: ${PUBLIC_URL:-http://localhost:8080}
    ports: ["127.0.0.1:8080:8080"]
    security_opt: [no-new-privileges:true]
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8080/health"]
      interval: 10s

  worker:
    <<: *audition
    command: [worker, --workers=2]
    environment: *database
    deploy:
      replicas: ${WORKERS:-1}
    # Two scans of 3 GiB each, and what they write.
    mem_limit: 10g
    stop_grace_period: 30s
    security_opt:
      - no-new-privileges:true
      # Docker's filter refuses user namespaces, mount and pivot_root. The sandbox has a filter of its own.
      - seccomp=unconfined
      # Docker's profile refuses mount. Where AppArmor restricts user namespaces, name ours in its place.
      - apparmor=${APPARMOR_PROFILE:-unconfined}
      # The kernel mounts a new /proc only where none of the old one is masked.
      - systempaths=unconfined

networks:
  database:
    internal: true
  outside:

volumes:
  database:
