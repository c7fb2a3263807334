package cluster

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Await is Eventually for a test, which it ends if check never returns nil.
func Await(t testing.TB, check func() error) {
	t.Helper()
	Check(t, Eventually(t.Context(), check))
}

// AwaitLog waits until the process has printed a line that holds all of the words.
func (p *Process) AwaitLog(t testing.TB, words ...string) {
	t.Helper()
	Await(t, func() error {
		for line := range strings.Lines(p.Log()) {
			if !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(line, word) }) {
				return nil
			}
		}
		return fmt.Errorf("%s has not printed %q", p.Name, words)
	})
}

// AwaitAnswer waits until Answers returns nil.
func (p *Process) AwaitAnswer(t testing.TB, path string, status int, words string) {
	t.Helper()
	Await(t, func() error { return p.Answers(t.Context(), path, status, words) })
}

// AwaitGone waits until none of the processes is Alive.
func AwaitGone(t testing.TB, pids ...int) {
	t.Helper()
	Await(t, func() error {
		if i := slices.IndexFunc(pids, Alive); i >= 0 {
			return fmt.Errorf("process %d of %v is still there", pids[i], pids)
		}
		return nil
	})
}

// AwaitListing waits until what Listed gives for a name, which may be nil, passes a test.
func (a *API) AwaitListing(t testing.TB, name string, passes func(*roomdv1.Host) bool) (host *roomdv1.Host) {
	t.Helper()
	Await(t, func() (err error) {
		if host, err = a.Listed(t.Context(), name); err == nil && !passes(host) {
			err = fmt.Errorf("%s is listed as %v", name, host)
		}
		return err
	})
	return host
}

// AwaitHost waits until a host is listed in a state, with these rooms and no others.
func (a *API) AwaitHost(t testing.TB, name string, state roomdv1.HostState, rooms ...string) {
	t.Helper()
	rooms = slices.Compact(slices.Sorted(slices.Values(rooms)))
	Await(t, func() error {
		host, err := a.Listed(t.Context(), name)
		if err == nil && (host.GetState() != state || !slices.Equal(slices.Sorted(slices.Values(host.GetRooms())), rooms)) {
			err = fmt.Errorf("%s is %s with %v, want %s with %v", name, host.GetState(), host.GetRooms(), state, rooms)
		}
		return err
	})
}
