# For Litestream 0.5. It sends each second's commits to the replica, such as s3://bucket/recall or file:///mnt/recall.
dbs:
  - path: ${RECALL_DB_PATH}
    # Litestream 0.5.10 can miss a commit that lands as it starts a checkpoint, which spoils the replica until the next
    # snapshot. That is common with its passive checkpoints and rare with the blocking kind, so only the blocking kind
    # is left on, at 200 MB of write-ahead log.
    checkpoint-interval: 0s
    min-checkpoint-page-count: 1000000
    truncate-page-n: 50000
    replica:
      url: ${LITESTREAM_REPLICA_URL}
      sync-interval: 1s

# How far back a restore can go, and so also how long the replica holds a note after `recall-server forget`.
snapshot:
  interval: 24h
  retention: 168h
