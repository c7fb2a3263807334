package secure

import (
	"log/slog"
	"net"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"
)

// door is a listener in memory, whose connections carry nothing.
type door struct {
	net.Listener
	arriving chan net.Conn
}

func (d door) Accept() (net.Conn, error) {
	if conn, open := <-d.arriving; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

type visitor struct {
	net.Conn
	from   *net.TCPAddr
	closed chan struct{}
}

func (v *visitor) RemoteAddr() net.Addr { return v.from }

func (v *visitor) Close() error {
	close(v.closed)
	return nil
}

func (v *visitor) open() bool {
	synctest.Wait()
	select {
	case <-v.closed:
		return false
	default:
		return true
	}
}

// listen lets each address have one unauthenticated connection.
func listen(t *testing.T) (l *PreAuthListener, arrive func(from byte) *visitor) {
	d := door{arriving: make(chan net.Conn)}
	t.Cleanup(func() { close(d.arriving) })
	l = NewPreAuthListener(d, Share{Limit: 1, Refused: func(netip.Prefix) {}, Of: func(remote net.Addr) netip.Prefix {
		return netip.PrefixFrom(remote.(*net.TCPAddr).AddrPort().Addr(), 32)
	}}, slog.New(slog.DiscardHandler))
	go func() {
		for {
			if _, err := l.Accept(); err != nil {
				return
			}
		}
	}()
	return l, func(from byte) *visitor {
		v := &visitor{from: &net.TCPAddr{IP: net.IP{192, 0, 2, from}}, closed: make(chan struct{})}
		d.arriving <- v
		synctest.Wait()
		return v
	}
}

func TestAnAddressAtItsShareClosesOnlyItsOwnConnections(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, arrive := listen(t)
		other, first, second := arrive(1), arrive(2), arrive(2)
		if !first.open() || second.open() {
			t.Error("a young connection made way for a newer one")
		}
		time.Sleep(minLifetime)
		if third := arrive(2); first.open() || !third.open() || !other.open() {
			t.Errorf("open: its oldest %t, its newest %t, another address's %t", first.open(), third.open(), other.open())
		}
	})
}

func TestAConnectionIsExemptOnlyWhileItIsHeld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, arrive := listen(t)
		held := arrive(1)
		ctx := l.Context(t.Context(), held.RemoteAddr())
		first, last := Hold(ctx), Hold(ctx)
		first()
		if !arrive(1).open() {
			t.Error("a held connection uses its address's share")
		}
		if time.Sleep(2 * unauthenticatedTimeout); !held.open() {
			t.Fatal("a held connection timed out")
		}
		last()
		if time.Sleep(unauthenticatedTimeout); held.open() {
			t.Error("it is kept with no hold")
		}

		// A player who has just lost a connection must be able to come back.
		Hold(l.Context(t.Context(), arrive(2).RemoteAddr()))()
		if !arrive(2).open() {
			t.Error("a connection that was held keeps a new one out")
		}
	})
}
