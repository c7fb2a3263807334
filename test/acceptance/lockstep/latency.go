package lockstep

import (
	"net"
	"sync"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/sdk/rollback/hosted"
	"github.com/roomd-dev/roomd/test/cluster"
)

// distant returns an address that reaches target after a delay each way.
func distant(t *testing.T, target string, delay time.Duration) string {
	listener := cluster.Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	var running sync.WaitGroup
	t.Cleanup(func() {
		listener.Close()
		running.Wait()
	})
	running.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", target)
			if err != nil {
				near.Close()
				continue
			}
			running.Go(func() { copyLater(near, far, delay) })
			running.Go(func() { copyLater(far, near, delay) })
		}
	})
	return listener.Addr().String()
}

func copyLater(to, from net.Conn, delay time.Duration) {
	type chunk struct {
		data []byte
		due  time.Time
	}
	chunks := make(chan chunk, 1024)
	go func() {
		defer close(chunks)
		for {
			data := make([]byte, 16<<10)
			n, err := from.Read(data)
			if err != nil {
				return
			}
			chunks <- chunk{data[:n], time.Now().Add(delay)}
		}
	}()
	defer to.Close()
	for p := range chunks {
		<-time.After(time.Until(p.due))
		_, _ = to.Write(p.data) // The other direction notices a closed connection.
	}
}

func (suite) TestADistantPlayerRunsAheadUntilItsInputsAreInTime(t *testing.T) {
	t.Parallel()
	// Frames hardly wait, so only running ahead gets the distant player's inputs into them.
	r := start(t, 1, hosted.Params{Players: 2, OnDrop: hosted.Neutral, LateMS: 35})
	ann := r.join("ann", false, usual)
	r.addrs = []string{distant(t, r.addrs[0], 75*time.Millisecond)}
	bob := r.join("bob", false, hosted.Options{Delay: 1, Window: 24})

	since, late := 0, 0
	r.await(ann, "a second with all of bob's inputs", func() bool {
		if slot := ann.match.Status().Slots[1]; slot.Late != late || slot.Status != hosted.SlotPlaying {
			since, late = ann.last, slot.Late
		}
		return ann.last > since+60
	})
	r.finish(ann, bob)
	cluster.Check(t, differs(bob, reference(ann), 0))
	t.Logf("late %d, %+v", late, bob.match.Session().Stats())
}
