# For Litestream 0.5.17 or later. It sends each second's commits to the replica, such as s3://bucket/recall.
dbs:
  - path: ${RECALL_DB_PATH}
    replica:
      url: ${LITESTREAM_REPLICA_URL}
      sync-interval: 1s

# How far back a restore can go, and so also how long the replica holds a note after `recall-server forget`.
snapshot:
  interval: 24h
  retention: 168h
