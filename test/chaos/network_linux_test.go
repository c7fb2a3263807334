package main

import (
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/test/cluster"
)

func TestDamageReachesOneLinkAndNoOther(t *testing.T) {
	echo := cluster.Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer echo.Close()
	go func() {
		for conn, err := echo.Accept(); err == nil; conn, err = echo.Accept() {
			go func() { _, _ = io.Copy(conn, conn); _ = conn.Close() }()
		}
	}()
	n, server, ann, bob := newNetwork(nil), new(node), new(node), new(node)
	dial := func(from *node) net.Conn {
		d := &proxy{network: n, life: t.Context(), addr: "127.0.0.1:0", target: echo.Addr().String(), from: from, to: server}
		cluster.Check(t, d.open())
		conn := cluster.Must(net.Dial("tcp", d.addr))(t)
		t.Cleanup(func() { _ = conn.Close(); d.close() })
		return conn
	}
	read := func(conn net.Conn, within time.Duration) error {
		cluster.Check(t, conn.SetReadDeadline(time.Now().Add(within)))
		_, err := conn.Read(make([]byte, 1))
		return err
	}
	send := func(conn net.Conn) net.Conn {
		cluster.Must(conn.Write([]byte{1}))(t)
		return conn
	}
	harmed, spared := dial(ann), dial(bob)
	const moment = 50 * time.Millisecond

	repair, _ := n.harm(link{server, ann}, damage{silent: true})
	if err := read(send(harmed), moment); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("a silent link gave %v", err)
	}
	cluster.Check(t, read(send(spared), cluster.Timeout))
	repair()
	cluster.Check(t, read(harmed, cluster.Timeout))

	repair, _ = n.harm(link{a: ann}, damage{delay: moment})
	began := time.Now()
	if cluster.Check(t, read(send(harmed), cluster.Timeout)); time.Since(began) < 2*moment {
		t.Errorf("a slow link's round trip took %s", time.Since(began))
	}
	repair()

	n.harm(link{ann, server}, damage{reset: true})
	if err := read(harmed, cluster.Timeout); !errors.Is(err, io.EOF) {
		t.Errorf("a reset link gave %v", err)
	}
	cluster.Check(t, read(send(spared), cluster.Timeout))
}

func TestThePartsOfAnIsolatedMachineReachOnlyEachOther(t *testing.T) {
	n, cut, other := newNetwork(nil), new(node), new(node)
	host, router, farHost, players := new(node), new(node), new(node), new(node)
	cut.include(host)
	cut.include(router)
	other.include(farHost)
	n.harm(link{a: cut}, damage{silent: true})
	for i, c := range []struct {
		link
		silent bool
	}{{link{router, host}, false}, {link{router, farHost}, true}, {link{players, router}, true}, {link{players, farHost}, false}} {
		if got, _ := n.state(c.link); got.silent != c.silent {
			t.Errorf("link %d has %+v", i, got)
		}
	}
}
