# Build from the root of the repository:
#   docker build -f deploy/Dockerfile -t recall .
#   docker build -f deploy/Dockerfile -t recall-worker --target worker .
ARG NODE_VERSION=24

# The full image has the compiler that SQLite needs where no prebuilt binary fits.
FROM node:${NODE_VERSION}-bookworm AS build
WORKDIR /app
COPY package.json package-lock.json ./
# SQLite is optional to npm, which would pass over a failure to build it. `rebuild` does not.
RUN npm ci --ignore-scripts && npm rebuild better-sqlite3
COPY . .
RUN node scripts/build.js && rm -r dist/test dist/bench && npm prune --omit=dev --ignore-scripts

FROM node:${NODE_VERSION}-bookworm-slim AS commands
COPY --from=build /app/package.json /app/package.json
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
RUN ln -s /app/dist/bin/recall.cjs /usr/local/bin/recall \
 && ln -s /app/dist/src/cli/recall-server.js /usr/local/bin/recall-server \
 && ln -s /app/dist/src/cli/recall-worker.js /usr/local/bin/recall-worker \
 && install -d -o node -g node -m 700 /data
WORKDIR /data
VOLUME /data

# These three have their configuration built in. Compose replaces a container when its image changes, but not when a
# mounted file does.
FROM caddy:2 AS caddy
COPY deploy/Caddyfile /etc/caddy/Caddyfile

FROM rclone/rclone:1 AS offsite
COPY deploy/offsite.sh /usr/local/bin/recall-offsite
ENTRYPOINT []
CMD ["sh", "-c", "while :; do recall-offsite; sleep 3600; done"]

# No earlier version: see README.md.
FROM litestream/litestream:0.5.17 AS litestream
COPY deploy/litestream.yml /etc/litestream.yml

FROM commands AS worker
ARG CLAUDE_CODE_VERSION=2.1.358
RUN npm install --global "@anthropic-ai/claude-code@${CLAUDE_CODE_VERSION}" && npm cache clean --force
ENV HOME=/data RECALL_WORKER_DIR=/data/worker
USER node
CMD ["recall-worker"]

FROM commands AS server
ARG GIT_COMMIT=unknown
ENV RECALL_HOST=0.0.0.0 RECALL_PORT=8787 RECALL_DB_PATH=/data/recall.db RECALL_GIT_COMMIT=${GIT_COMMIT}
USER node
EXPOSE 8787
# Under direct TLS the certificate names the server's domain, not this loopback address.
HEALTHCHECK --interval=30s --timeout=10s --start-period=30s CMD NODE_TLS_REJECT_UNAUTHORIZED=0 node --no-warnings \
  -e 'fetch(process.argv[1]).then(({ ok }) => process.exit(ok ? 0 : 1), () => process.exit(1))' \
  "http${RECALL_TLS_CERT:+s}://127.0.0.1:${RECALL_PORT}/health"
CMD ["recall-server"]
