package guests

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/cli/embedded"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (suite) TestOnlyItsCredentialGetsAGuestsToken(t *testing.T) {
	t.Parallel()
	ctx, guest := probe.Context(t), signIn(t, usual, "")
	if again := signIn(t, tight, renewal(guest.Credential)); !auth.IsGuest(guest.Actor) || again.Actor != guest.Actor {
		t.Fatalf("signed in as %+v, and another router renewed it as %+v", guest, again)
	}
	lapsed := cluster.Must(shared.Key.NewGuest(time.Now().AddDate(-2, 0, 0)))(t)
	for body, want := range map[string]string{
		renewal(guest.Actor):                "bad_token",
		renewal(guest.Token):                "bad_token",
		renewal(lapsed.Credential):          "token_expired",
		`{"actor":"` + guest.Actor + `"}`:   "invalid",
		renewal(strings.Repeat("x", 4<<10)): "invalid",
	} {
		if got := signIn(t, usual, body); got.Error.Code != want || got.Error.Retryable {
			t.Errorf("%.60s: got %+v, want %s", body, got, want)
		}
	}
	_, err := probe.Dial(t, guest.Credential, usual.GRPC).Get(ctx, "any")
	refused(t, err, client.ErrBadToken, "only renews")
	_, err = probe.Dial(t, shared.AdminToken, usual.GRPC).PlayerToken(ctx, guest.Actor, client.TokenOptions{})
	refused(t, err, client.ErrInvalid, "is a guest's")
	for _, outcome := range []string{"new", "bad_credential"} {
		counted(t, usual, `roomd_router_guest_signins_total{outcome="`+outcome+`"}`)
	}
	counted(t, tight, `roomd_router_guest_signins_total{outcome="renewed"}`)
}

func (suite) TestARouterTakesNoGuestsUnlessTold(t *testing.T) {
	t.Parallel()
	if got := signIn(t, closed, "{}"); got.Status != http.StatusForbidden || !strings.Contains(got.Error.Message, "--guests") {
		t.Errorf("got %+v, want a refusal that names the flag", got)
	}
	_, err := probe.Dial(t, signIn(t, usual, "{}").Token, closed.GRPC).Get(probe.Context(t), "any")
	refused(t, err, client.ErrForbidden, "--guests")
}

func (suite) TestTheSDKKeepsAGuestUntilItsCredentialIsRefused(t *testing.T) {
	t.Parallel()
	file, dead := client.GuestFile(filepath.Join(t.TempDir(), "game", "guest")), cluster.Must(embedded.FreeAddr("127.0.0.1"))(t)
	_, first := dialGuest(t, file, usual.GRPC)

	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	cutOff := cluster.Must(client.DialGuest(client.Options{Addrs: []string{dead}}, file))(t)
	defer cutOff.Close()
	_, err := cutOff.Actor(ctx)
	refused(t, err, client.ErrUnavailable, dead)
	if _, again := dialGuest(t, file, dead, tight.GRPC); again != first {
		t.Errorf("%s came back from an outage as %s", first, again)
	}

	for what, stored := range map[string]string{
		"expired":           cluster.Must(shared.Key.NewGuest(time.Now().AddDate(-2, 0, 0)))(t).Credential,
		"another cluster's": cluster.Must(auth.NewKey().NewGuest(time.Now()))(t).Credential,
		"not text":          strings.Repeat("\xff", 5000),
	} {
		cluster.Check(t, os.WriteFile(string(file), []byte(stored), 0o600))
		_, fresh := dialGuest(t, file, usual.GRPC)
		if _, kept := dialGuest(t, file, usual.GRPC); !auth.IsGuest(fresh) || kept != fresh {
			t.Errorf("after a credential that is %s, it was %q and then %q", what, fresh, kept)
		}
	}

	unreadable := cluster.Must(client.DialGuest(client.Options{Addrs: []string{usual.GRPC}}, client.GuestFile(t.TempDir())))(t)
	defer unreadable.Close()
	_, err = unreadable.Actor(probe.Context(t))
	refused(t, err, client.ErrInvalid, "load the guest's credential")
}
