// Package secure holds the TLS settings and logins with which roomd's
// processes reach each other and the stores.
//
// Certificates come from a folder, and can be replaced under a running process.
// A connection keeps what it was made with. No error quotes a secret.
package secure

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/netip"
	"os"
	"strings"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
)

// maxFileBytes holds a system's whole list of authorities.
const maxFileBytes = 1 << 20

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

// ReadFile reads a file that may hold a secret, without a byte-order mark or
// the white space around it.
func ReadFile(path string) (string, error) {
	file, err := os.Open(path)
	if failed, ok := errors.AsType[*fs.PathError](err); ok && looksSecret(path) {
		return "", fmt.Errorf("%w (its name is not shown, in case that is the secret itself)", failed.Err)
	}
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(text) > maxFileBytes {
		return "", fmt.Errorf("%s is over %d bytes, too large for a key or a certificate", path, maxFileBytes)
	}
	return strings.TrimSpace(strings.TrimPrefix(string(text), "\uFEFF")), err
}

// looksSecret spots a key, token or login that was given in place of its file's name.
func looksSecret(path string) bool {
	const shortestKey = 32
	return !strings.ContainsAny(path, `/\`) && (len(path) >= shortestKey || strings.Contains(path, ":"))
}
