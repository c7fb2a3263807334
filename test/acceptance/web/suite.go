// Package web checks a real router's WebSocket and HTTP routes.
package web

// Suite has this package's tests as its methods. Package acceptance runs them.
var Suite suite

type suite struct{}
