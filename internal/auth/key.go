// Package auth signs and checks the tokens that every call and link carries.
//
// A token is a JWT signed with the cluster's key by HS256; no other algorithm
// is accepted, and every token expires. Whoever holds the key can make any
// token, and a token cannot be withdrawn before it expires.
package auth

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

const (
	minKeyBytes     = 32
	maxKeyFileBytes = 4 << 10
)

var errNoKey = errors.New("no cluster key is loaded")

// Key is a cluster's secret. It never prints. The zero Key signs and accepts nothing.
type Key struct {
	// Behind a pointer, so that fmt cannot show it even as an unexported field.
	secret *string
}

// NewKey makes a random key.
func NewKey() Key {
	random := make([]byte, minKeyBytes)
	_, _ = rand.Read(random) // never fails
	return Key{new(hex.EncodeToString(random))}
}

// LoadKey reads a key from a text file. The key is the text itself, without a
// byte-order mark or the white space around it.
func LoadKey(path string) (Key, error) {
	file, err := os.Open(path)
	if err != nil {
		return Key{}, fmt.Errorf("read the cluster key: %w", err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxKeyFileBytes+1))
	if err != nil {
		return Key{}, fmt.Errorf("read the cluster key: %w", err)
	}
	if len(text) > maxKeyFileBytes {
		return Key{}, fmt.Errorf("read the cluster key %s: the file is over %d bytes, too large for a key", path, maxKeyFileBytes)
	}
	secret := strings.TrimSpace(strings.TrimPrefix(string(text), "\uFEFF"))
	if len(secret) < minKeyBytes {
		return Key{}, fmt.Errorf("read the cluster key %s: it is %d bytes and needs at least %d: make one with `openssl rand -hex 32`",
			path, len(secret), minKeyBytes)
	}
	return Key{&secret}, nil
}

// Save writes the key, whole or not at all, to a file that only its owner can read.
func (k Key) Save(path string) error {
	if k.secret == nil {
		return errNoKey
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".key-*")
	if err != nil {
		return fmt.Errorf("write the cluster key: %w", err)
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(*k.secret + "\n")
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return fmt.Errorf("write the cluster key: %w", err)
	}
	return nil
}

// String hides the key.
func (Key) String() string { return "[cluster key]" }
