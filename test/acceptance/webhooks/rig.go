package webhooks

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// rig is one test's cluster, with the room types "paying" and "other".
type rig struct {
	*cluster.Cluster
	t       *testing.T
	backend *client.Client
	hooks   roomdv1.WebhookServiceClient
}

func start(t *testing.T, routers int) *rig {
	t.Parallel()
	return newRig(t, cluster.New(t, cluster.Options{Routers: routers, Hosts: 1, Host: probe.Host(t)}))
}

func newRig(t *testing.T, c *cluster.Cluster) *rig {
	cluster.Check(t, c.Apply(t.Context(), probe.Type("paying"), probe.Type("other")))
	return &rig{c, t, probe.Dial(t, c.AdminToken, c.Addrs()...), roomdv1.NewWebhookServiceClient(c.Conn)}
}

func (r *rig) create(roomType string) string {
	r.t.Helper()
	return cluster.Must(r.backend.Create(probe.Context(r.t), roomType, client.CreateOptions{}))(r.t).ID
}

// pay has each room emit some events.
func (r *rig) pay(times int, rooms ...string) {
	r.t.Helper()
	for range times {
		for _, room := range rooms {
			cluster.Must(r.backend.SendCommand(probe.Context(r.t), room, "Pay", probe.Pay{}, client.SendOptions{RequestID: rand.Text()}))(r.t)
		}
	}
}

// try runs `roomd webhooks`.
func (r *rig) try(args ...string) (string, error) {
	out, err := cluster.Run(r.t.Context(), slices.Concat([]string{"webhooks", "--addr", strings.Join(r.Addrs(), ","), "--token", r.AdminToken}, args)...)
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

// await waits until an endpoint's listing passes a test.
func (r *rig) await(name string, passes func(*roomdv1.Webhook) bool) (hook *roomdv1.Webhook) {
	r.t.Helper()
	cluster.Await(r.t, func() error {
		listed, err := r.hooks.ListWebhooks(r.t.Context(), &roomdv1.ListWebhooksRequest{})
		for _, hook = range listed.GetWebhooks() {
			if hook.GetName() == name && passes(hook) {
				return nil
			}
		}
		return fmt.Errorf("%s is not as it should be in %v: %w", name, listed, err)
	})
	return hook
}

func failing(hook *roomdv1.Webhook) bool {
	return hook.GetState() == roomdv1.WebhookState_WEBHOOK_STATE_FAILING
}

func waiting(n uint64) func(*roomdv1.Webhook) bool {
	return func(hook *roomdv1.Webhook) bool { return hook.Waiting != nil && hook.GetWaiting() == n }
}

// event is a body, as a backend with no knowledge of protobuf reads it.
type event struct {
	ID, RoomID string
	Counter    int
	Emitted    struct{ Body struct{ N int } }
}

// endpoint is a backend. It fails the test if an event is badly signed, or first comes out of order.
type endpoint struct {
	*httptest.Server
	t *testing.T

	mu       sync.Mutex
	secrets  []string // each must verify a request
	answer   func(event) int
	last     map[string]int // by room, the counter of the last event accepted
	requests map[string]int // by event id
}

// hang is an answer that never comes.
const hang = -1

func accept(event) int { return http.StatusNoContent }

func (r *rig) listen(answer func(event) int) *endpoint {
	e := &endpoint{t: r.t, answer: answer, last: map[string]int{}, requests: map[string]int{}}
	e.Server = httptest.NewServer(e)
	r.t.Cleanup(e.Close)
	return e
}

// add registers a new endpoint.
func (r *rig) add(name string, answer func(event) int, flags ...string) *endpoint {
	r.t.Helper()
	e := r.listen(answer)
	e.expect(r.run(append([]string{"add", name, e.URL}, flags...)...))
	return e
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, err := io.ReadAll(req.Body)
	if err != nil {
		return // its router was killed
	}
	if status := e.take(req.Header, body); status != hang {
		w.WriteHeader(status)
		return
	}
	select {
	case <-req.Context().Done():
	case <-e.t.Context().Done():
	}
	w.WriteHeader(http.StatusServiceUnavailable)
}

func (e *endpoint) take(header http.Header, body []byte) int {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.secrets) == 0 {
		return http.StatusUnauthorized // the command that prints it has yet to return
	}
	for _, secret := range e.secrets {
		verifier, err := standardwebhooks.NewWebhook(secret)
		if err != nil || verifier.Verify(body, header) != nil || len(strings.Fields(header.Get("webhook-signature"))) != len(e.secrets) {
			e.t.Errorf("%s is not signed by exactly %v: %v", body, e.secrets, header)
		}
	}
	var got event
	if err := json.Unmarshal(body, &got); err != nil || got.ID != header.Get("webhook-id") || got.Emitted.Body.N != got.Counter {
		e.t.Errorf("got %s with %v: %v", body, header, err)
	}
	if got.Counter > e.last[got.RoomID]+1 {
		e.t.Errorf("%s came when only %d of its room's events were accepted", got.ID, e.last[got.RoomID])
	}
	e.requests[got.ID]++
	status := e.answer(got)
	if status/100 == 2 {
		e.last[got.RoomID] = max(e.last[got.RoomID], got.Counter)
	}
	return status
}

func (e *endpoint) locked(do func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	do()
}

func (e *endpoint) expect(secrets ...string) { e.locked(func() { e.secrets = secrets }) }

func (e *endpoint) answerWith(answer func(event) int) { e.locked(func() { e.answer = answer }) }

// excuse lets a room's events up to a counter be missing.
func (e *endpoint) excuse(room string, counter int) { e.locked(func() { e.last[room] = counter }) }

func (e *endpoint) tries(room string, counter int) (n int) {
	e.locked(func() { n = e.requests[fmt.Sprint(room, "/", counter)] })
	return n
}

// awaitTries waits until an event has come at least n times.
func (e *endpoint) awaitTries(n int, room string, counter int) {
	e.t.Helper()
	cluster.Await(e.t, func() error {
		if got := e.tries(room, counter); got < n {
			return fmt.Errorf("%s/%d has come %d times, want %d", room, counter, got, n)
		}
		return nil
	})
}

// await waits until each room's events have been accepted up to a counter.
func (e *endpoint) await(counter int, rooms ...string) {
	e.t.Helper()
	cluster.Await(e.t, func() (err error) {
		e.locked(func() {
			if slices.ContainsFunc(rooms, func(room string) bool { return e.last[room] < counter }) {
				err = fmt.Errorf("it has accepted %v, want %d of %v", e.last, counter, rooms)
			}
		})
		return err
	})
}
