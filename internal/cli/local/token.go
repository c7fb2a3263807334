package local

import (
	"context"
	"time"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/process/devfile"
)

const (
	adminTokenLife = 30 * 24 * time.Hour
	// The token in dev.json is replaced once it is this old, and when the key changes.
	adminTokenAge = 24 * time.Hour
	keyPoll       = time.Second
)

// keyFile differs in production, so that no token of `roomd dev` works there, even in the same folder.
func (c *Cluster) keyFile() string {
	if c.config.Production != nil {
		return ServePath(c.folder.dir, "key")
	}
	return c.folder.path("key")
}

func (c *Cluster) signToken() (string, error) {
	return c.key.Sign(auth.Claims{Scope: auth.Operator, Subject: c.console.name, Expires: time.Now().Add(adminTokenLife)})
}

// renewToken keeps a valid token in dev.json, for as long as the cluster runs.
func (c *Cluster) renewToken(ctx context.Context) {
	// By the wall clock, which goes on while the machine sleeps.
	for due := time.Now().Round(0).Add(adminTokenAge); task.Sleep(ctx, keyPoll); {
		if changed, _ := c.key.Reload(); changed { // the children log a file that cannot be read
			due = time.Time{}
		}
		if time.Now().After(due) && c.replaceToken() == nil {
			due = time.Now().Round(0).Add(adminTokenAge)
		}
	}
}

func (c *Cluster) replaceToken() (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.token, err = c.signToken(); err != nil {
		return err
	}
	return devfile.Write(c.folder.dir, c.file())
}
