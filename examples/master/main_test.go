package main

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
)

type screen struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *screen) await(t *testing.T, line string) {
	t.Helper()
	cluster.Await(t, func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !strings.Contains(s.text.String(), line+"\n") {
			return fmt.Errorf("%q is not in %q", line, s.text.String())
		}
		return nil
	})
}

func TestTheBellOutlivesItsFirstMaster(t *testing.T) {
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1})
	roomd := cluster.Must(cluster.Build("./cmd/roomd"))(t)
	if out, err := exec.Command(roomd, "types", "apply", "bell.yaml", "--addr", c.Addrs()[0], "--token", c.AdminToken).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	start := func(actor string, in io.Reader) (*screen, func() error) {
		options := client.Options{Addrs: c.Addrs(), Token: cluster.Must(c.PlayerToken(actor))(t)}
		ctx, interrupt := context.WithCancel(t.Context())
		out, done := new(screen), make(chan error, 1)
		go func() { done <- play(ctx, options, in, out) }()
		return out, func() error {
			interrupt()
			return <-done
		}
	}

	ann, annLeaves := start("ann", strings.NewReader("\n\n"))
	ann.await(t, "master: true")
	ann.await(t, "rings: 2")
	keys, typed := io.Pipe()
	defer typed.Close()
	bob, bobLeaves := start("bob", keys)
	bob.await(t, "rings: 2")

	cluster.Check(t, annLeaves())
	bob.await(t, "master: true")
	cluster.Must(io.WriteString(typed, "\n"))(t)
	bob.await(t, "rings: 3")
	cluster.Check(t, bobLeaves())
}
