package cli

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/roomd-dev/roomd/internal/auth"
	"github.com/roomd-dev/roomd/internal/secure"
)

// linkYears is how long link certificates last. Nothing renews them.
const linkYears = 10

type secretsCommand struct {
	Folder string `arg:"" help:"A folder to make. It must not exist."`
}

func (c *secretsCommand) Run(env *Env) error {
	expires := time.Now().AddDate(linkYears, 0, 0).Truncate(time.Second).UTC()
	authority, err := secure.NewAuthority(expires)
	if err != nil {
		return err
	}
	// A folder that exists may hold the only copy of a running cluster's key.
	if err := os.Mkdir(c.Folder, 0o700); err != nil {
		return fmt.Errorf("make a new folder for the secrets: %w", err)
	}
	keyFile := filepath.Join(c.Folder, "key")
	if err := errors.Join(authority.Issue(c.Folder, secure.LinkName), auth.NewKey().Save(keyFile)); err != nil {
		return errors.Join(err, os.RemoveAll(c.Folder))
	}
	return env.print(map[string]any{"keyFile": keyFile, "linkTlsDir": c.Folder, "expiresAt": expires}, [][]string{
		{"--key-file", keyFile}, {"--link-tls-dir", c.Folder}, {"certificates expire", expires.Format(time.DateOnly)},
	})
}

type keyCommand struct{}

// Run makes the text itself, since an auth.Key never prints. It holds 260 random bits.
func (keyCommand) Run(env *Env) error {
	key := rand.Text() + rand.Text()
	return env.print(map[string]string{"key": key}, [][]string{{key}})
}
