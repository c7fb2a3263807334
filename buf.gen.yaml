version: v2
plugins:
  - local: [go, tool, protoc-gen-go]
    out: .
    opt: module=github.com/roomd-dev/roomd
  - local: [go, tool, protoc-gen-go-grpc]
    out: .
    opt: module=github.com/roomd-dev/roomd
  # Apart from the messages, so that clients do not link the gateway.
  - local: [go, tool, protoc-gen-grpc-gateway]
    out: internal/router/gateway/routes
    opt:
      - standalone=true
      - grpc_api_configuration=proto/http.yaml
      - module=github.com/roomd-dev/roomd/proto/roomd/v1
    strategy: all
  - local: [go, run, ./tools/openapigen]
    out: internal/router/gateway
    opt: routes=proto/http.yaml
    strategy: all
