package secure

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"
)

// Authority is a private certificate authority. Its key is never saved.
type Authority struct {
	cert *x509.Certificate
	key  crypto.Signer
}

// NewAuthority makes an authority. It and all that it signs expire together.
func NewAuthority(expires time.Time) (*Authority, error) {
	a := new(Authority)
	var err error
	starts := time.Now().Add(-time.Hour) // clocks differ
	a.cert, a.key, err = a.sign(authorityTemplate(pkix.Name{CommonName: "roomd " + rand.Text()[:8]}, starts, expires))
	return a, err
}

func authorityTemplate(name pkix.Name, starts, expires time.Time) *x509.Certificate {
	return &x509.Certificate{
		Subject: name, NotBefore: starts, NotAfter: expires,
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}
}

// sign certifies a new key. An authority that has no certificate yet signs its own.
func (a *Authority) sign(template *x509.Certificate) (*x509.Certificate, *ecdsa.PrivateKey, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, fmt.Errorf("make a certificate: %w", err)
	}
	parent, signer := a.cert, a.key
	if parent == nil {
		parent, signer = template, key
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	if err != nil {
		return nil, nil, fmt.Errorf("make a certificate: %w", err)
	}
	cert, err := x509.ParseCertificate(der)
	return cert, key, err
}

// Issue fills dir as a Folder, with a new certificate for names or IP addresses, as server and client.
func (a *Authority) Issue(dir, name string, more ...string) error {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: a.cert.NotBefore, NotAfter: a.cert.NotAfter, KeyUsage: x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, name := range append([]string{name}, more...) {
		if ip := net.ParseIP(name); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	cert, key, err := a.sign(template)
	if err != nil {
		return err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	write := func(name string, data []byte) error { return os.WriteFile(filepath.Join(dir, name), data, 0o600) }
	return errors.Join(os.MkdirAll(dir, 0o700),
		write(CAFile, a.pem()), write(CertFile, toPEM("CERTIFICATE", cert.Raw)), write(KeyFile, toPEM("PRIVATE KEY", private)))
}

func (a *Authority) pem() []byte { return toPEM("CERTIFICATE", a.cert.Raw) }

func toPEM(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}
