// Package auth signs and checks the tokens that every call and link carries.
//
// A token is a JWT, signed with the cluster's key by HS256 or with a public-key
// algorithm by a studio's [Issuer]. Every token expires. Whoever holds the key
// can make any token, and a token is withdrawn only by withdrawing its key.
package auth

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/roomd-dev/roomd/internal/base/secure"
)

const (
	minKeyBytes     = 32
	maxKeyFileBytes = 4 << 10
)

var errNoKey = errors.New("no cluster key is loaded")

// Key is a cluster's secret, and any others that it accepts during a rotation.
// It never prints. The zero Key signs and accepts nothing.
type Key struct {
	path string
	// The first signs. Behind a pointer, so that fmt cannot show them even as an unexported field.
	secrets *atomic.Pointer[[]string]
}

// NewKey makes a random key.
func NewKey() Key {
	random := make([]byte, minKeyBytes)
	_, _ = rand.Read(random) // never fails
	k := Key{secrets: new(atomic.Pointer[[]string])}
	k.secrets.Store(&[]string{hex.EncodeToString(random)})
	return k
}

// LoadKey reads a text file with a key on each line. A key is the text itself,
// without the white space around it. The first signs, and all are accepted.
func LoadKey(path string) (Key, error) {
	k := Key{path: path, secrets: new(atomic.Pointer[[]string])}
	if _, err := k.Reload(); err != nil {
		return Key{}, err
	}
	return k, nil
}

// Reload reads the file of a key from LoadKey again, for all of its copies.
// After an error the key is as it was.
func (k Key) Reload() (changed bool, err error) {
	text, err := secure.ReadFile(k.path)
	if err != nil {
		return false, fmt.Errorf("read the cluster key: %w", err)
	}
	if len(text) > maxKeyFileBytes {
		return false, fmt.Errorf("read the cluster key %s: the file is over %d bytes, too large for a key", k.path, maxKeyFileBytes)
	}
	var secrets []string
	for i, line := range strings.Split(text, "\n") {
		switch line = strings.TrimSpace(line); {
		case line == "" && i > 0:
		case len(line) < minKeyBytes:
			return false, fmt.Errorf("read the cluster key %s: key %d is %d bytes and needs at least %d: make one with `roomd key`",
				k.path, len(secrets)+1, len(line), minKeyBytes)
		case strings.HasPrefix(line, "-----"):
			// Each line would be a key, and everyone knows this one.
			return false, fmt.Errorf("read the cluster key %s: it is a PEM file: make a key with `roomd key`", k.path)
		default:
			secrets = append(secrets, line)
		}
	}
	held := k.secrets.Swap(&secrets)
	return held == nil || !slices.Equal(*held, secrets), nil
}

// Save writes the key, whole or not at all, to a file that only its owner can read.
func (k Key) Save(path string) error {
	if k.secrets == nil {
		return errNoKey
	}
	if err := secure.WriteFile(path, []byte(strings.Join(*k.secrets.Load(), "\n")+"\n")); err != nil {
		return fmt.Errorf("write the cluster key %s: %w", path, err)
	}
	return nil
}

// String hides the key.
func (Key) String() string { return "[cluster key]" }
