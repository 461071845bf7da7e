version: v2
inputs:
  - directory: proto
plugins:
  - local: [node, scripts/protoc-gen-api.js]
    out: docs
    strategy: all
    opt:
      - target=ts
  - local: [node, scripts/protoc-gen-openapi.js]
    out: gen
    strategy: all
    opt:
      - target=ts
