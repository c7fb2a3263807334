// Package embedded runs etcd and NATS JetStream inside the calling process, for
// `roomd dev`, `roomd serve` and tests.
//
// Each is one node that is open to all unless it has a Guard, so it listens only on loopback or a Unix socket.
// A Replica also listens for the other machines of its cluster, under mutual TLS.
// Neither locks its folder: the caller must keep a second one out.
package embedded

import "time"

// startTimeout bounds the wait for a store to serve.
const startTimeout = time.Minute
