package secure

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"
)

const shortestSecret = 32

// Secret is what the machines of a cluster share. It never prints.
type Secret struct {
	// Behind a pointer, so that fmt cannot show it even as an unexported field.
	text *string
}

// NewSecret takes one line of text, without a byte order mark or the white space around it.
func NewSecret(text string) (Secret, error) {
	text = strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	if strings.ContainsAny(text, "\r\n") {
		return Secret{}, errors.New("the secret has more than one line: make one with `roomd key`")
	}
	if length := utf8.RuneCountInString(text); length < shortestSecret {
		return Secret{}, fmt.Errorf("the secret has %d characters, and needs at least %d: make one with `roomd key`", length, shortestSecret)
	}
	return Secret{&text}, nil
}

// Authority derives a certificate authority. Each holder of the secret gets the same one for a
// purpose, and so trusts what the others issue. Whoever can issue a certificate could also
// renew it, so none expires, and no machine's clock matters.
func (s Secret) Authority(purpose string) (*Authority, error) {
	seed, err := hkdf.Key(sha256.New, []byte(*s.text), nil, "roomd authority: "+purpose, ed25519.SeedSize)
	if err != nil {
		return nil, fmt.Errorf("derive a certificate authority: %w", err)
	}
	a := &Authority{key: ed25519.NewKeyFromSeed(seed)}
	template := authorityTemplate(pkix.Name{CommonName: "roomd peers"}, time.Unix(0, 0), time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC))
	der, err := x509.CreateCertificate(rand.Reader, template, template, a.key.Public(), a.key)
	if err != nil {
		return nil, fmt.Errorf("derive a certificate authority: %w", err)
	}
	a.cert, err = x509.ParseCertificate(der)
	return a, err
}
