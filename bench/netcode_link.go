package main

import (
	"bytes"
	"context"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	"github.com/roomd-dev/roomd/internal/base/task"
)

// Each way, a write takes linkDelay, give or take up to linkJitter with even odds.
const (
	linkDelay  = 75 * time.Millisecond
	linkJitter = 25 * time.Millisecond
	// linkWrites is how many writes may be on their way before the sender is held up.
	linkWrites = 1024
)

// jitteryLink forwards TCP connections on loopback, late. As on TCP, a write never overtakes the one before it.
type jitteryLink struct {
	listener net.Listener
	stop     context.CancelFunc
	workers  sync.WaitGroup
}

func startJitteryLink(ctx context.Context, target string, seed uint64) (*jitteryLink, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	l := &jitteryLink{listener: listener}
	ctx, l.stop = context.WithCancel(ctx)
	l.workers.Go(func() {
		for n := uint64(0); ; n += 2 {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", target)
			if err != nil {
				_ = near.Close() // The player reports it.
				continue
			}
			l.carry(ctx, near, far, rand.New(rand.NewPCG(seed, n)))
			l.carry(ctx, far, near, rand.New(rand.NewPCG(seed, n+1)))
		}
	})
	return l, nil
}

func (l *jitteryLink) addr() string { return l.listener.Addr().String() }

func (l *jitteryLink) close() {
	_ = l.listener.Close()
	l.stop()
	l.workers.Wait()
}

// carry passes one direction of a connection.
func (l *jitteryLink) carry(ctx context.Context, from, to net.Conn, random *rand.Rand) {
	type write struct {
		data []byte
		due  time.Time
	}
	writes := make(chan write, linkWrites)
	context.AfterFunc(ctx, func() { _ = from.Close() })
	l.workers.Go(func() {
		defer close(writes)
		buffer := make([]byte, 32<<10)
		for {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			delay := linkDelay - linkJitter + time.Duration(random.Int64N(int64(2*linkJitter)))
			writes <- write{bytes.Clone(buffer[:n]), time.Now().Add(delay)}
		}
	})
	l.workers.Go(func() {
		defer to.Close()
		for w := range writes {
			task.Sleep(ctx, time.Until(w.due))
			_, _ = to.Write(w.data) // The other direction sees the failure, and closes both ends.
		}
	})
}
