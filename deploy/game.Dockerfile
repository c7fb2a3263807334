# A host of your own games. Copy this file to the root of your module.
#   docker build -f game.Dockerfile --build-arg PACKAGE=./cmd/mygame -t REGISTRY/my-game:TAG .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY . .
# The main package that calls host.Main.
ARG PACKAGE=.
ARG TARGETOS TARGETARCH
# It takes the stock host's name, so the manifests need only another image.
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -buildvcs=false -ldflags='-s -w' -o /out/hostagent $PACKAGE

# This host runs only Go games. To run deployed TypeScript games too, use the base
# gcr.io/distroless/nodejs24-debian13, add :/nodejs/bin to PATH, and set ENTRYPOINT [].
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/ /usr/local/bin/
ENV PATH=/usr/local/bin
USER 65532:65532
CMD ["hostagent"]
