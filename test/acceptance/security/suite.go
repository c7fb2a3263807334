// Package security checks TLS, tokens and the keeping of secrets on real processes.
//
// It tries every RPC and route with each scope and with none, searches debug logs
// and errors for keys, passwords and tokens, and plays a match under TLS on every
// connection through failovers, reloads and rotations.
package security

// Suite has this package's tests as its methods. Package acceptance runs them.
var Suite suite

type suite struct{}
