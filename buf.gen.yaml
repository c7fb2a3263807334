version: v2
plugins:
  - local: [go, tool, protoc-gen-go]
    out: .
    opt: module=github.com/roomd-dev/roomd
  - local: [go, tool, protoc-gen-go-grpc]
    out: .
    opt: module=github.com/roomd-dev/roomd
