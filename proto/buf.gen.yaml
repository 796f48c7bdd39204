version: v2
plugins:
  - local: protoc-gen-go
    out: .
    opt: module=replicator
  - local: protoc-gen-go-grpc
    out: .
    opt: module=replicator
