package backends

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// rig is one test's cluster, with a room of the type "calling" in which ann plays.
type rig struct {
	*cluster.Cluster
	t    *testing.T
	room string
	ann  *probe.Player
}

func start(t *testing.T, hosts int) *rig {
	t.Parallel()
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: hosts, Host: probe.Host(t)})
	cluster.Check(t, c.Apply(t.Context(), probe.Type("calling", probe.Capacity(16, 0))))
	room := cluster.Must(probe.Dial(t, c.AdminToken, c.Addrs()...).Create(probe.Context(t), "calling", client.CreateOptions{}))(t).ID
	return &rig{c, t, room, probe.Join(t, c, room, "ann")}
}

// try runs `roomd backends`.
func (r *rig) try(args ...string) (string, error) {
	out, err := cluster.Run(r.t.Context(), slices.Concat([]string{"backends", "--addr", r.Addrs()[0], "--token", r.AdminToken}, args)...)
	return strings.TrimSpace(out), err
}

func (r *rig) run(args ...string) string {
	r.t.Helper()
	return cluster.Must(r.try(args...))(r.t)
}

func (r *rig) refuses(words string, args ...string) {
	r.t.Helper()
	if _, err := r.try(args...); err == nil || !strings.Contains(err.Error(), words) {
		r.t.Errorf("%v: got %v, want %q", args, err, words)
	}
}

// call has the room call a backend, and returns the request's id.
func (r *rig) call(call probe.Call) string { return probe.Ask[string](r.ann, call) }

// reply waits for the outcome of a call, as the game noted it.
func (r *rig) reply(id string) (outcome string) {
	r.t.Helper()
	r.ann.AwaitView("the reply to "+id, func(view *client.View) bool {
		return slices.ContainsFunc(probe.Hooks(view), func(line string) (found bool) {
			outcome, found = strings.CutPrefix(line, "called "+id+" ")
			return found
		})
	})
	return outcome
}

// join asks for a seat that waits for a call.
func (r *rig) join(actor string, call probe.Call) error {
	_, err := probe.DialAs(r.t, r.Cluster, actor).Join(probe.Context(r.t), r.room, client.JoinOptions{Payload: probe.Payload{Profile: &call}})
	return err
}

// script is a call's body, which says how the server answers it.
type script struct {
	Status int // 200 if it is 0
	Text   string
	// Flaky is how many tries get 503 first.
	Flaky int
	// Held has each try wait until the server is released.
	Held bool
}

// server is a studio's backend. It answers 500 to a call that one of its secrets does not verify.
type server struct {
	*httptest.Server
	t        *testing.T
	released chan struct{}

	mu      sync.Mutex
	secrets []string
	got     []client.BackendCall
}

func (r *rig) listen() *server {
	s := &server{t: r.t, released: make(chan struct{})}
	s.Server = httptest.NewServer(s)
	r.t.Cleanup(s.Close)
	return s
}

func (s *server) expect(secrets ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.secrets = secrets
}

func (s *server) take(req *http.Request) (call client.BackendCall, err error) {
	text, err := io.ReadAll(req.Body)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, secret := range s.secrets {
		if req.Body = io.NopCloser(bytes.NewReader(text)); err == nil {
			call, err = client.VerifyCall(secret, req)
		}
	}
	if err == nil {
		s.got = append(s.got, call)
	}
	return call, err
}

func (s *server) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	call, err := s.take(req)
	var do script
	if err != nil || json.Unmarshal(call.Body, &do) != nil || call.ID != req.Header.Get("webhook-id") {
		w.WriteHeader(http.StatusInternalServerError)
		return
	}
	if len(s.calls(func(c client.BackendCall) bool { return c.ID == call.ID })) <= do.Flaky {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	if do.Held {
		select {
		case <-s.released:
		case <-req.Context().Done():
		case <-s.t.Context().Done():
		}
	}
	w.WriteHeader(max(do.Status, http.StatusOK))
	_, _ = io.WriteString(w, do.Text)
}

func (s *server) calls(match func(client.BackendCall) bool) []client.BackendCall {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.got), func(c client.BackendCall) bool { return !match(c) })
}

// await waits until at least n tries have come whose script holds some text, and returns them.
func (s *server) await(n int, text string) (tries []client.BackendCall) {
	s.t.Helper()
	cluster.Await(s.t, func() error {
		if tries = s.calls(func(c client.BackendCall) bool { return strings.Contains(string(c.Body), text) }); len(tries) < n {
			return fmt.Errorf("%d tries with %q have come, want %d", len(tries), text, n)
		}
		return nil
	})
	return tries
}
