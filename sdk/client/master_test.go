package client_test

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/auth"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func TestAMasterRenewsATokenThatARouterCallsExpired(t *testing.T) {
	t.Parallel()
	shown := make(chan string, 2)
	addr := serve(t, &scripted{
		play: func(p peer) error { p.send(`placed{room_id:"r1"}`); return tally(p) },
		bind: func(stream roomdv1.BindingService_BindServer) error {
			token := auth.Bearer(stream.Context())
			if shown <- token; token == "old" {
				return apierr.New(apierr.TokenExpired, "expired")
			}
			<-stream.Context().Done()
			return nil
		},
	})
	var asked atomic.Int32
	ctx, c := dial(t, client.Options{Addrs: []string{addr}, TokenSource: func(context.Context) (string, error) {
		return []string{"old", "new"}[min(asked.Add(1), 2)-1], nil
	}})
	cluster.Must(c.Join(ctx, "r1", client.JoinOptions{Games: []room.Game{probe.Game(false)}}))(t)
	for _, want := range []string{"old", "new"} {
		select {
		case got := <-shown:
			if got != want {
				t.Errorf("the master showed the token %q, want %q", got, want)
			}
		case <-ctx.Done():
			t.Fatalf("the master never showed the token %q", want)
		}
	}
}
