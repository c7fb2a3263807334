package cluster

import (
	"errors"
	"testing"
)

// New starts a Cluster that ends with the test, and shows its logs if the test fails.
func New(t testing.TB, options Options) *Cluster {
	t.Helper()
	c, err := Start(t.Context(), options)
	Check(t, err)
	closeWith(t, c.Logs, c.Close)
	return c
}

// NewDev starts a Dev that ends with the test, and shows its logs if the test fails.
func NewDev(t testing.TB, options DevOptions) *Dev {
	t.Helper()
	d, err := StartDev(t.Context(), options)
	Check(t, err)
	closeWith(t, d.Logs, d.Close)
	return d
}

// NewProxy starts a Proxy that ends with the test.
func NewProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	p, err := StartProxy(target)
	Check(t, err)
	t.Cleanup(p.Close)
	return p
}

func closeWith(t testing.TB, logs func() string, end func() error) {
	t.Cleanup(func() {
		if err := end(); err != nil {
			t.Error(err)
		}
		if t.Failed() {
			t.Log("\n" + logs())
		}
	})
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Must ends the test on an error, and otherwise gives the value:
//
//	host := cluster.Must(c.HostOf(ctx, id))(t)
func Must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		Check(t, err)
		return value
	}
}

// MustFreeze freezes the process, or skips the test on a system that cannot.
func (p *Process) MustFreeze(t testing.TB) {
	t.Helper()
	err := p.Freeze()
	if errors.Is(err, errors.ErrUnsupported) {
		t.Skip("this system cannot freeze a process")
	}
	Check(t, err)
}
