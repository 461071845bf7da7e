# Recall behind Caddy. Settings go in .env beside this file; README.md has the steps.
name: recall

x-locked-down: &locked-down
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local # rotated, unlike the default

services:
  recall:
    <<: *locked-down
    build: { context: .., dockerfile: deploy/Dockerfile, target: server }
    environment:
      RECALL_PUBLIC_URL: https://${RECALL_DOMAIN:?set it in .env, to a name that points at this machine}
      # Safe only while this service publishes no port, so that every request comes through Caddy.
      RECALL_TRUSTED_IP_HEADER: X-Forwarded-For
    volumes: [data:/data]
    stop_grace_period: 30s

  caddy:
    <<: *locked-down
    build: { context: .., dockerfile: deploy/Dockerfile, target: caddy }
    cap_add: [NET_BIND_SERVICE]
    environment:
      RECALL_DOMAIN: ${RECALL_DOMAIN}
      RECALL_UPSTREAM: recall:8787
    ports: ["80:80", "443:443", "443:443/udp"]
    volumes:
      - caddy-data:/data
      - caddy-config:/config
    depends_on: [recall]

  worker:
    <<: *locked-down
    profiles: [worker]
    build: { context: .., dockerfile: deploy/Dockerfile, target: worker }
    init: true
    environment:
      RECALL_WORKER_SERVER: http://recall:8787
      RECALL_ALLOW_CLEARTEXT: "true"
      # Without a value here, each is passed on only if it is set.
      ANTHROPIC_API_KEY:
      CLAUDE_CODE_OAUTH_TOKEN:
    volumes: [worker:/data]
    depends_on:
      recall: { condition: service_healthy }

  offsite:
    <<: *locked-down
    profiles: [offsite]
    build: { context: .., dockerfile: deploy/Dockerfile, target: offsite }
    init: true
    user: "1000:1000" # the server's user, who alone can read the snapshots
    environment:
      RECALL_DB_PATH: /data/recall.db
    env_file: [{ path: offsite.env, required: false }]
    volumes: [data:/data]
    depends_on:
      recall: { condition: service_healthy }

  litestream:
    <<: *locked-down
    profiles: [litestream]
    build: { context: .., dockerfile: deploy/Dockerfile, target: litestream }
    command: replicate
    user: "1000:1000" # the server's user, so that each can open the other's files
    environment:
      RECALL_DB_PATH: /data/recall.db
      LITESTREAM_REPLICA_URL:
      LITESTREAM_ACCESS_KEY_ID:
      LITESTREAM_SECRET_ACCESS_KEY:
    volumes: [data:/data]
    depends_on:
      recall: { condition: service_healthy }

networks:
  default:
    # Without it Docker relays IPv6 clients over IPv4, and the rate limit sees them all as one address.
    enable_ipv6: ${RECALL_IPV6:-true}

volumes:
  data:
  worker:
  caddy-data:
  caddy-config:
