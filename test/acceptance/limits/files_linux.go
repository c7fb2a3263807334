package limits

import (
	"context"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// limitFiles leaves a process so many more file descriptors than it has open, until lift is called.
func limitFiles(t *testing.T, p *cluster.Process, more int) (lift func()) {
	var old unix.Rlimit
	cluster.Check(t, unix.Prlimit(p.PID, unix.RLIMIT_NOFILE, nil, &old))
	open := len(cluster.Must(os.ReadDir(fmt.Sprintf("/proc/%d/fd", p.PID)))(t))
	cluster.Check(t, unix.Prlimit(p.PID, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: uint64(max(0, open+more)), Max: old.Max}, nil))
	return func() { cluster.Check(t, unix.Prlimit(p.PID, unix.RLIMIT_NOFILE, &old, nil)) }
}

func seatAnn(t *testing.T) (*cluster.Cluster, *probe.Player) {
	t.Parallel()
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1, Host: probe.Host(t)})
	room := cluster.Must(probe.Dial(t, c.AdminToken, c.Addrs()...).Create(probe.Context(t), probe.Declare(t, c.API), client.CreateOptions{}))(t)
	ann := probe.Join(t, c, room.ID, "ann")
	cluster.Check(t, ann.Count(2))
	return c, ann
}

func (suite) TestARouterThatPlayersHaveFilledStillReachesANewHost(t *testing.T) {
	c, ann := seatAnn(t)
	router := c.Routers[0]
	limitFiles(t, router, 40)
	// These callers are authenticated, so the router does not close their connections.
	var crowd []*client.Client
	for n := 0; !strings.Contains(router.Log(), "out of file descriptors"); n++ {
		if n == 100 {
			t.Fatal("the router has taken more connections than it has descriptors, or has not logged that it is out")
		}
		crowd = append(crowd, probe.DialAs(t, c, fmt.Sprint("caller-", n)))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		_, _ = crowd[n].Get(ctx, ann.RoomID())
		cancel()
	}
	for range 40 {
		defer cluster.Must(net.Dial("tcp", router.HTTP))(t).Close()
	}

	c.Hosts[0].Kill()
	spec, added := probe.Host(t), make(chan error, 1)
	go func() {
		_, err := c.AddHost(t.Context(), spec) // which returns only once it gets to ask the router
		added <- err
	}()
	ann.AwaitResume(client.CauseFailover)
	ann.CheckLedger()

	for _, caller := range crowd {
		caller.Close()
	}
	cluster.Check(t, <-added)
	probe.Join(t, c, ann.RoomID(), "bob").CheckLedger()
}

func (suite) TestAHostWithNoFileDescriptorsPlaysOnAndLogsIt(t *testing.T) {
	c, ann := seatAnn(t)
	host := c.Hosts[0]
	lift := limitFiles(t, host, -1000)
	host.AwaitLog(t, "too many open files")
	cluster.Check(t, ann.Count(2))
	ann.CheckLedger()

	// A new router's link has to wait.
	late := cluster.Must(c.AddRouter(t.Context(), cluster.Spec{}))(t)
	lift()
	probe.Join(t, c, ann.RoomID(), "bob", late.GRPC).CheckLedger()
	ann.CheckLedger()
}
