package authority

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	// parkAhead is how long before its deadline a server gives up the rooms that
	// have not moved. At the deadline itself their loss policy would apply.
	parkAhead = 750 * time.Millisecond
	// parkTimeout is how long the platform gets to store them.
	parkTimeout = 5 * time.Second
	// linger is how long a server that an operator has emptied stays, in case a room comes back.
	linger = time.Second
	// maxHangs is how many hung games a server tolerates. Their goroutines cannot be ended.
	maxHangs = 3

	poll = 20 * time.Millisecond
)

var errHangs = fmt.Errorf("games have hung %d times, and only a new process frees what they hold", maxHangs)

// Server is an authority that gives its rooms up before it stops.
type Server struct {
	*Authority
	drainDeadline time.Duration
	deadline      time.Time // zero until Drain; guarded by the authority's lock
}

// NewServer makes a dedicated server, which exits drainDeadline after Drain at the latest.
func NewServer(cfg Config, drainDeadline time.Duration) (*Server, error) {
	a, err := New(cfg)
	if err != nil {
		return nil, err
	}
	return &Server{Authority: a, drainDeadline: max(drainDeadline, parkAhead)}, nil
}

// Drain asks the platform to empty the server.
func (s *Server) Drain() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.deadline.IsZero() {
		s.deadline = time.Now().Add(s.drainDeadline)
		s.uplink.Shutdown(s.drainDeadline)
	}
}

// Run serves until the server is drained and empty, or until ctx ends, which parks every room.
func (s *Server) Run(ctx context.Context) error {
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	var watcher sync.WaitGroup
	var unfinished error
	watcher.Go(func() {
		defer stop()
		unfinished = s.watch(serving, ctx)
	})
	err := s.Authority.Run(serving)
	stop()
	watcher.Wait()
	if s.hangs >= maxHangs {
		err = errors.Join(err, errHangs)
	}
	return errors.Join(err, unfinished)
}

// watch returns when the server should exit.
func (s *Server) watch(serving, life context.Context) error {
	ticker := time.NewTicker(poll)
	defer ticker.Stop()
	var giveUp time.Time
	for busyAt, parkedAll := time.Now(), false; ; {
		select {
		case <-serving.Done():
			return nil
		case <-ticker.C:
		}
		s.mu.Lock()
		now, deadline, hung, left := time.Now(), s.deadline, s.hangs >= maxHangs, len(s.uplink.Rooms())
		if left > 0 || !s.drained {
			busyAt = now
		}
		// Deciding under the lock leaves no room accepted and then abandoned.
		s.closed = left == 0 && (!deadline.IsZero() || now.Sub(busyAt) > linger)
		closed := s.closed
		s.mu.Unlock()
		switch {
		case closed:
			return nil
		case life.Err() != nil && !parkedAll:
			s.Drain()
			s.park(func(*roomdv1.RoomType) bool { return true })
			giveUp, parkedAll = now.Add(parkTimeout), true
		case deadline.IsZero():
			if hung {
				s.cfg.Log.Error("draining, to exit", "error", errHangs)
				s.Drain()
			}
		case giveUp.IsZero() && deadline.Sub(now) <= parkAhead:
			s.park(func(t *roomdv1.RoomType) bool { return t.GetOnDrain() == roomdv1.DrainPolicy_DRAIN_POLICY_TRANSFER })
			giveUp = now.Add(parkTimeout)
		case !giveUp.IsZero() && now.After(giveUp):
			return fmt.Errorf("give up %d rooms: the cluster did not confirm it within %s, so their on_loss policy may apply", left, parkTimeout)
		}
	}
}

// park releases the matching rooms, now and as they are offered.
func (s *Server) park(matches func(*roomdv1.RoomType) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.parks = matches
	for _, room := range s.uplink.Rooms() {
		if r := room.Value; matches(r.declared) {
			s.post(r, releaseDue)
		}
	}
}
