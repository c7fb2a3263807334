package seats

import (
	"slices"
	"testing"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (suite) TestAClientThatDoesNotReadIsDroppedAndSlowsNobody(t *testing.T) {
	ctx := begin(t)
	id := newRoom(ctx, t, probe.Params{})
	ann, bob := probe.Join(t, shared, id, "ann", router(0)), probe.Join(t, shared, id, "bob", router(1))
	slow, conn := newBareSession(ctx, t, id, "slow"), cluster.ConnectNarrow(t, router(0))
	unread, _ := slow.enter(conn)

	burst := probe.Say{N: 1000, Bytes: 1 << 10}
	slowIsDropped := func(e client.GraceStarted) bool { return e.Actor == "slow" }
	// The two bursts past the limit fill what gRPC itself buffers.
	for sent := 0; sent < limits.ClientBacklog+2<<20; sent += burst.N * burst.Bytes {
		if sent < limits.ClientBacklog/2 && slices.ContainsFunc(probe.Seen[client.GraceStarted](ann), slowIsDropped) {
			t.Fatalf("it was dropped only %d bytes behind", sent)
		}
		ann.Do(burst)
		for _, reader := range []*probe.Player{ann, bob} {
			for i := range burst.N {
				var said probe.Said
				cluster.Check(t, probe.Await[client.Message](reader).Body.Decode(&said))
				if said.I != i || len(said.Text) != burst.Bytes {
					t.Fatalf("%s got message %d with %d bytes, want message %d", reader.Actor(), said.I, len(said.Text), i)
				}
			}
		}
	}
	ann.AwaitHook("grace_started slow")
	bob.AwaitTicks(5)

	if err := unread.end(); !apierr.Is(err, apierr.TooSlow) || !apierr.From(err).Detail.GetRetryable() {
		t.Errorf("the slow client's stream ended with %v", err)
	}
	resumed, _ := slow.enter(conn)
	if !until(resumed, (*roomdv1.PlayResponse).GetUpdate).GetFull() {
		t.Error("it resumed without a full view")
	}
	checkSeats(t, ann, []string{"ann", "bob", "slow"}, "joined ann", "joined bob", "joined slow")
}
