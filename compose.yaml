# PostgreSQL, the site and two workers, which share one folder. docs/guides/large-sites.md says how to use it.
name: fairmark

x-fairmark: &fairmark
  build: { context: ., dockerfile: Containerfile }
  init: true
  restart: unless-stopped
  environment:
    FAIRMARK_DATABASE_PASSWORD: &password ${FAIRMARK_DATABASE_PASSWORD:?Set it to a long random password}
  volumes: ["site:/site"]
  configs:
    - { source: site, target: /site/site.toml }
    - { source: storage, target: /site/storage.toml }

services:
  database:
    image: postgres:15
    restart: unless-stopped
    environment: { POSTGRES_USER: fairmark, POSTGRES_PASSWORD: *password }
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, fairmark]
      interval: 5s
      retries: 20

  site:
    <<: *fairmark
    command: [serve, /site, --host, 0.0.0.0, --workers, "0"]
    ports: ["127.0.0.1:8000:8000"]  # for a proxy on this machine
    depends_on:
      database: { condition: service_healthy }
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 8000)).close()"]
      interval: 5s
      retries: 20

  worker:
    <<: *fairmark
    command: [worker, /site]
    deploy: { replicas: 2 }
    depends_on:
      site: { condition: service_healthy }

volumes:
  database:
  site:

configs:
  site:
    content: |
      title = "Challenges"
      url = "${FAIRMARK_URL:-http://localhost:8000}"
  storage:
    content: |
      [postgres]
      host = "database"
