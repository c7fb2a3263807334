package secure

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync/atomic"
	"time"
)

// The files of a Folder, named as in a Kubernetes TLS secret.
const (
	CertFile = "tls.crt"
	KeyFile  = "tls.key"
	CAFile   = "ca.crt"
)

// LinkName is the name in the certificates of both ends of a link. Addresses
// will not do, since a host's changes from start to start.
const LinkName = "roomd-link"

// Use is what a Folder is for, and so which files it needs.
type Use int

// The uses.
const (
	// Public is a router's API. It needs a certificate.
	Public Use = iota
	// Link is either end of a link. It needs a certificate and its authority.
	Link
	// Store is a client of etcd or NATS. It needs either or both.
	Store
)

// Folder is a folder of certificates. A nil Folder means plain text, and its settings are nil.
type Folder struct {
	dir  string
	use  Use
	held atomic.Pointer[contents]
}

type contents struct {
	text        [3]string // of CertFile, KeyFile and CAFile; empty if absent
	certificate tls.Certificate
	authorities *x509.CertPool
}

// Open reads a folder. With no dir it returns nil.
func Open(dir string, use Use) (*Folder, error) {
	if dir == "" {
		return nil, nil
	}
	f := &Folder{dir: dir, use: use}
	if _, err := f.Reload(); err != nil {
		return nil, err
	}
	return f, nil
}

// Reload reads the files again. After an error, the last good ones stay in use.
func (f *Folder) Reload() (changed bool, err error) {
	next := new(contents)
	for i, name := range []string{CertFile, KeyFile, CAFile} {
		if name == CAFile && f.use == Public {
			continue
		}
		next.text[i], err = ReadFile(filepath.Join(f.dir, name))
		if err != nil && (f.use != Store || !errors.Is(err, fs.ErrNotExist)) {
			return false, err
		}
	}
	if held := f.held.Load(); held != nil && held.text == next.text {
		return false, nil
	}
	if err := next.parse(f.use); err != nil {
		return false, fmt.Errorf("read the certificates in %s: %w", f.dir, err)
	}
	f.held.Store(next)
	return true, nil
}

func (c *contents) parse(use Use) (err error) {
	cert, key, ca := c.text[0], c.text[1], c.text[2]
	if use == Store && cert+key+ca == "" {
		return fmt.Errorf("there is no %s, and no %s with its %s", CAFile, CertFile, KeyFile)
	}
	if ca != "" || use == Link {
		if c.authorities, err = parseAuthorities(CAFile, ca); err != nil {
			return err
		}
	}
	if use == Store && cert+key == "" {
		return nil
	}
	if c.certificate, err = tls.X509KeyPair([]byte(cert), []byte(key)); err != nil {
		return fmt.Errorf("%s and %s are not a certificate and its key: %w", CertFile, KeyFile, err)
	}
	if end := c.certificate.Leaf.NotAfter; time.Now().After(end) {
		return fmt.Errorf("%s expired at %s", CertFile, end.UTC().Format(time.RFC3339))
	}
	if use == Link {
		return c.checkForLinks()
	}
	return nil
}

// checkForLinks finds now what would otherwise show only as hosts that do not answer.
func (c *contents) checkForLinks() error {
	options := x509.VerifyOptions{DNSName: LinkName, Roots: c.authorities, Intermediates: x509.NewCertPool()}
	options.Intermediates.AppendCertsFromPEM([]byte(c.text[0]))
	for _, usage := range []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth} {
		options.KeyUsages = []x509.ExtKeyUsage{usage}
		if _, err := c.certificate.Leaf.Verify(options); err != nil {
			return fmt.Errorf("%s must be for the name %s, for servers and clients, and from an authority in %s: %w", CertFile, LinkName, CAFile, err)
		}
	}
	return nil
}

// Expiry is when the certificate in use expires. The folder must have one.
func (f *Folder) Expiry() time.Time { return f.held.Load().certificate.Leaf.NotAfter }

// Server is the settings of a listener. Each handshake takes the newest files.
func (f *Folder) Server(protocol string) *tls.Config {
	if f == nil {
		return nil
	}
	return &tls.Config{MinVersion: tls.VersionTLS12, GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		held := f.held.Load()
		config := &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{held.certificate}, NextProtos: []string{protocol}}
		if f.use == Link {
			config.MinVersion, config.SessionTicketsDisabled = tls.VersionTLS13, true
			config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, held.authorities
			// The authority may be a company's, which signs for much else.
			config.VerifyConnection = func(s tls.ConnectionState) error { return s.PeerCertificates[0].VerifyHostname(LinkName) }
		}
		return config, nil
	}}
}

// Client is the settings to dial with. It trusts the authorities of this
// moment, and shows the newest certificate at each handshake.
func (f *Folder) Client() *tls.Config {
	if f == nil {
		return nil
	}
	config := &tls.Config{
		MinVersion: tls.VersionTLS12, RootCAs: f.held.Load().authorities,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &f.held.Load().certificate, nil },
	}
	if f.use == Link {
		config.MinVersion, config.ServerName = tls.VersionTLS13, LinkName
	}
	return config
}
