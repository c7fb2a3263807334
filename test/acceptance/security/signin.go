package security

import (
	"errors"
	"runtime"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (suite) TestAUserOfASignInServicePlaysAndDoesNoMore(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, 1)
	cluster.Check(t, r.Apply(t.Context(), probe.Type("ranked")))
	ctx := probe.Context(t)
	token := r.studio.issue(t, jwt.MapClaims{
		"sub": "auth0|123", "scope": "openid operator", "create": true, "types": "premium", "picture": strings.Repeat("a", 11<<10),
	})
	user := r.dial(token)
	session := cluster.Must(user.JoinOrCreate(ctx, client.RoomFilter{Type: "match"}, client.JoinOptions{}))(t)
	room := session.RoomID()
	if seats := cluster.Must(r.dial(r.AdminToken).Get(ctx, room))(t).Seats; len(seats) != 1 || seats[0].Actor != "auth0|123" {
		t.Errorf("the seats are %+v", seats)
	}
	if _, err := user.Create(ctx, "match", client.CreateOptions{}); !errors.Is(err, client.ErrForbidden) {
		t.Errorf("create: %v", err)
	}
	if _, err := user.PlayerToken(ctx, "bob", client.TokenOptions{}); !errors.Is(err, client.ErrForbidden) {
		t.Errorf("make a token: %v", err)
	}
	if frame, refused := r.hello(t, token, room)["error"]; refused {
		t.Errorf("a browser's socket: %v", frame)
	}

	// The command line must not take the token for an operator's, and ask for --actor.
	for _, types := range []string{"match", ""} {
		narrow := cluster.Must(r.AddRouter(t.Context(), cluster.Spec{Env: r.studio.env, Flags: []string{"--jwks-types=" + types}}))(t)
		env := []string{"ROOMD_ADDR=" + narrow.GRPC, "ROOMD_TLS_CA=" + r.TLS.Public.CAFile(), "ROOMD_TOKEN=" + token}
		if out, err := r.roomd(env, "play", "--type", "ranked"); err == nil || !strings.Contains(out, "may not create") {
			t.Errorf("with --jwks-types=%s: %v: %s", types, err, out)
		}
	}
}

func (suite) TestServeGivesItsRouterAnEmptyListOfTypes(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("roomd serve does not run here")
	}
	t.Parallel()
	studio := newStudio(t)
	d := cluster.NewDev(t, cluster.DevOptions{Serve: true, Env: studio.env, Flags: []string{"--jwks-types="}, HostCommand: []string{probe.Host(t).Binary}})
	user := probe.Dial(t, studio.issue(t, jwt.MapClaims{"sub": "ann"}), d.Addrs()...)
	if _, err := user.JoinOrCreate(probe.Context(t), client.RoomFilter{Type: probe.Declare(t, d.API)}, client.JoinOptions{}); !errors.Is(err, client.ErrForbidden) {
		t.Errorf("join-or-create: %v", err)
	}
}
