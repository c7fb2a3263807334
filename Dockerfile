# The stock binaries: router, hostagent and roomd.
#   docker build -t REGISTRY/roomd:TAG .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -buildvcs=false -ldflags='-s -w' -o /out/ ./cmd/router ./cmd/hostagent ./cmd/roomd
RUN mkdir /data

# Node, for TypeScript games, and the authorities' certificates. It has no shell and no npm.
FROM gcr.io/distroless/nodejs24-debian13
COPY --from=build /out/ /usr/local/bin/
# A new volume takes its owner from this folder.
COPY --from=build --chown=65532:65532 /data /data
ENV PATH=/usr/local/bin:/nodejs/bin
USER 65532:65532
# The base would run every command through Node.
ENTRYPOINT []
CMD ["roomd", "--help"]
