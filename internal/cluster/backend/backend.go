// Package backend carries rooms' calls to the servers that operators have named.
//
// It makes one try, and says whether another may help; the room that asked repeats it.
// Each backend has its own bound on open calls, so a slow one holds up no other.
// Players may see the errors, so none holds a URL, an address or a secret.
package backend

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/cluster/webhook"
	"github.com/roomd-dev/roomd/internal/cluster/webhook/signed"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/codec/value"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Caller makes one router's calls.
type Caller struct {
	sender *signed.Sender
	noted  task.Signal

	mu   sync.Mutex
	open map[string]int                    // calls, by backend
	news map[string]*roomdv1.BackendStatus // not yet reported, by backend
}

// NewCaller makes a caller that uses the network, unless it is given another transport.
func NewCaller(transport http.RoundTripper) *Caller {
	sender := signed.NewSender(limits.BackendTry, limits.BackendCalls)
	if transport != nil {
		sender = signed.NewSenderOver(transport, limits.BackendTry)
	}
	return &Caller{sender: sender, noted: task.NewSignal(), open: map[string]int{}, news: map[string]*roomdv1.BackendStatus{}}
}

// Call makes one try.
func (c *Caller) Call(ctx context.Context, to *clusterpb.Webhook, ask *clusterpb.Ask) Result {
	name := to.GetName()
	if webhook.Paused(to) {
		return Result{Outcome: Paused, Err: apierr.New(apierr.Unavailable, "backend %s is paused", name)}
	}
	message, err := encode(ask)
	if err != nil {
		return Result{Outcome: Abandoned, Err: apierr.New(apierr.Invalid, "the body for backend %s cannot be written as JSON: %v", name, err)}
	}
	if !c.begin(name) {
		return Result{Outcome: Busy, Err: apierr.New(apierr.Limit, "backend %s has %d calls open, which is the limit", name, limits.BackendCalls)}
	}
	defer c.end(name)
	answer, err := c.sender.Exchange(ctx, webhook.Endpoint(to, time.Now()), ask.GetId(), message, limits.BackendJSON)
	if (err != nil || answer.Unread != nil) && errors.Is(ctx.Err(), context.Canceled) {
		return Result{Outcome: Abandoned, Err: apierr.New(apierr.Unavailable, "the call to backend %s was interrupted", name)}
	}
	result := judge(name, answer, err)
	c.note(name, result.problem, time.Now())
	return result
}

func (c *Caller) begin(name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open[name] >= limits.BackendCalls {
		return false
	}
	c.open[name]++
	return true
}

func (c *Caller) end(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open[name]--; c.open[name] == 0 {
		delete(c.open, name)
	}
}

func encode(ask *clusterpb.Ask) ([]byte, error) {
	body, err := value.ToJSON(ask.GetRequest().GetBody())
	if err != nil {
		return nil, err
	}
	return json.Marshal(struct {
		ID       string          `json:"id"`
		RoomID   string          `json:"roomId"`
		RoomType string          `json:"roomType"`
		Name     string          `json:"name"`
		Body     json.RawMessage `json:"body"`
	}{ask.GetId(), ask.GetFrom().GetRoomId(), ask.GetFrom().GetType(), ask.GetRequest().GetName(), body})
}
