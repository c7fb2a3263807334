// Package security checks TLS, tokens and the keeping of secrets on real processes.
package security
