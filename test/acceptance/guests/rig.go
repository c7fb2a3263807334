package guests

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

var (
	shared *cluster.Cluster
	// usual takes guests under the default limits, and tight under limits of few, behind a proxy on loopback.
	// closed takes no guests.
	usual, tight, closed *cluster.Process
)

const few = 3

func (suite) SetUp(t *testing.T) {
	shared = cluster.New(t, cluster.Options{Routers: 1, Hosts: 1, Host: probe.Host(t), Router: cluster.Spec{Flags: []string{"--guests"}}})
	add := func(flags string) *cluster.Process {
		return cluster.Must(shared.AddRouter(t.Context(), cluster.Spec{Flags: strings.Fields(flags)}))(t)
	}
	usual = shared.Routers[0]
	tight = add("--guests --trusted-proxies=127.0.0.1,10.0.0.0/8 " +
		"--signups-per-address=3 --rooms-per-address=3 --connections-per-address=3 --pending-per-address=3")
	closed = add("")
}

func forGuests(t *roomdv1.RoomType) { t.Guests = true }

// declare returns once usual and tight both know the type.
func declare(t *testing.T, options ...probe.Option) string {
	t.Helper()
	name := probe.Declare(t, shared.API, options...)
	for _, router := range []*cluster.Process{usual, tight} {
		operator := probe.Dial(t, shared.AdminToken, router.GRPC)
		_, err := operator.Create(probe.Context(t), name, client.CreateOptions{Key: "~not a backend's"})
		refused(t, err, client.ErrInvalid, "only a player's")
	}
	return name
}

func create(t *testing.T, roomType string, options client.CreateOptions) client.Room {
	t.Helper()
	return cluster.Must(probe.Dial(t, shared.AdminToken, usual.GRPC).Create(probe.Context(t), roomType, options))(t)
}

// dialGuest returns a guest who has signed in, and its actor.
func dialGuest(t *testing.T, store client.GuestStore, addrs ...string) (*client.Client, string) {
	t.Helper()
	guest := cluster.Must(client.DialGuest(client.Options{Addrs: addrs}, store))(t)
	t.Cleanup(guest.Close)
	return guest, cluster.Must(guest.Actor(probe.Context(t)))(t)
}

func refused(t *testing.T, err error, kind *client.Error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) || !errors.Is(err, kind) {
		t.Errorf("got %v, want %s with %q", err, kind.Code, words)
	}
}

func limited(t *testing.T, err error, words string) {
	t.Helper()
	if !apierr.Is(err, apierr.Limit) || !apierr.From(err).Detail.GetRetryable() || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want a limit to retry, with %q", err, words)
	}
}

type answer struct {
	Status                   int
	Actor, Token, Credential string
	Error                    struct {
		Code, Message string
		Retryable     bool
	}
}

// signIn calls /v1/guests, with an X-Forwarded-For header for each of forwarded.
func signIn(t *testing.T, router *cluster.Process, body string, forwarded ...string) (a answer) {
	t.Helper()
	req := cluster.Must(http.NewRequestWithContext(probe.Context(t), http.MethodPost, "http://"+router.HTTP+"/v1/guests", strings.NewReader(body)))(t)
	req.Header["X-Forwarded-For"] = forwarded
	resp, err := http.DefaultClient.Do(req)
	cluster.Check(t, err)
	defer resp.Body.Close()
	cluster.Check(t, json.NewDecoder(resp.Body).Decode(&a))
	a.Status = resp.StatusCode
	return a
}

func renewal(credential string) string { return `{"credential":"` + credential + `"}` }

func counted(t *testing.T, router *cluster.Process, series string) {
	t.Helper()
	cluster.Check(t, risen(t, router, series))
}

func risen(t *testing.T, router *cluster.Process, series string) error {
	resp, err := http.DefaultClient.Do(cluster.Must(http.NewRequestWithContext(probe.Context(t), http.MethodGet, "http://"+router.HTTP+"/metrics", nil))(t))
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if text, _ := io.ReadAll(resp.Body); !regexp.MustCompile(regexp.QuoteMeta(series) + ` [1-9]`).Match(text) {
		return fmt.Errorf("%s has not risen", series)
	}
	return nil
}
