// Package secure holds the TLS settings and logins with which roomd's
// processes reach each other and the stores.
//
// Certificates come from a folder, and can be replaced under a running process.
// A connection keeps what it was made with. No error quotes a secret.
package secure

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/netip"
	"strings"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
)

// Transport is TLS for gRPC, or plain text if config is nil.
func Transport(config *tls.Config) credentials.TransportCredentials {
	if config == nil {
		return insecure.NewCredentials()
	}
	return credentials.NewTLS(config)
}

// Client is the TLS with which to call a router, or nil for none. It trusts the
// authorities in caFile, or without one the system's.
func Client(on bool, caFile string) (*tls.Config, error) {
	if !on && caFile == "" {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if caFile == "" {
		return config, nil
	}
	text, err := ReadFile(caFile)
	if err == nil {
		config.RootCAs, err = parseAuthorities(caFile, text)
	}
	return config, err
}

func parseAuthorities(name, text string) (*x509.CertPool, error) {
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM([]byte(text)) {
		return nil, fmt.Errorf("%s holds no certificate in PEM", name)
	}
	return pool, nil
}

// IsLoopback reports whether a host is certain to be this machine. It looks up no name.
func IsLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && addr.IsLoopback()
}
