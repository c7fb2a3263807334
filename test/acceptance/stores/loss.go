package stores

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (suite) TestWritesLostInAPowerCutAreReported(t *testing.T) {
	r := start(t)
	ann := r.play(probe.DurabilitySeen)
	block := filepath.Join(blocks(r.NATS.Dir()), "1.blk")
	ann.AwaitTicks(5)
	synced := cluster.Must(os.ReadFile(block))(t)
	stream := cluster.Must(r.ConnectJetStream(t).Stream(t.Context(), "ROOMD_ROOMS"))(t)
	etcd := cluster.Must(presence.Connect(probe.Context(t), []string{r.Etcd.Addr()}, secure.Access{}))(t)
	defer etcd.Close()
	cluster.Await(t, func() error {
		ledger, _, err := etcd.UpdateLedger(t.Context(), func(*clusterpb.Ledger) {})
		if ledger.GetReached() <= stream.CachedInfo().State.LastSeq {
			return errors.Join(err, errors.New("the supervisor has noted no later write"))
		}
		return nil
	})

	r.router.Kill()
	r.host.Kill()
	r.NATS.Stop()
	cluster.Check(t, errors.Join(os.RemoveAll(blocks(r.NATS.Dir())), os.Mkdir(blocks(r.NATS.Dir()), 0o700),
		os.WriteFile(block, synced[:len(synced)-7], 0o600), r.NATS.Start()))
	r.restart()

	r.shows("nats", "lost_writes", "lost writes that it had acknowledged")
	r.host.AwaitLog(t, ann.RoomID(), "may have lost acknowledged writes")
	ann.AwaitMove()
	ann.AwaitHook("lost writes")
	ann.Do(probe.Pay{})
	for event, err := range probe.Dial(t, r.AdminToken, r.Addrs()...).Events(probe.Context(t), client.EventsOptions{}) {
		if err != nil || event.RestoredBefore < 1<<32 || event.Counter != event.RestoredBefore {
			t.Errorf("the next event may have the id of a lost one: %+v, %v", event, err)
		}
		break
	}
}
