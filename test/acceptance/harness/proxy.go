package harness

import (
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/test/cluster"
)

func (suite) TestAProxyBlackHolesCutsAndHeals(t *testing.T) {
	t.Parallel()
	listener := cluster.Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer listener.Close()
	proxy := cluster.NewProxy(t, listener.Addr().String())
	connect := func() (client, server net.Conn) {
		client = cluster.Must(net.Dial("tcp", proxy.Addr()))(t)
		server = cluster.Must(listener.Accept())(t)
		t.Cleanup(func() { _, _ = client.Close(), server.Close() })
		return client, server
	}
	read := func(conn net.Conn, timeout time.Duration) (string, error) {
		cluster.Check(t, conn.SetReadDeadline(time.Now().Add(timeout)))
		data, err := io.ReadAll(conn)
		return string(data), err
	}

	client, server := connect()
	proxy.BlackHole()
	cluster.Must(client.Write([]byte("held")))(t)
	cluster.Check(t, client.Close())
	if got, err := read(server, 100*time.Millisecond); got != "" || !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("a black hole let through %q, %v", got, err)
	}
	proxy.Heal()
	if got, err := read(server, cluster.Timeout); got != "held" || err != nil {
		t.Fatalf("after healing: %q, %v", got, err)
	}

	client, server = connect()
	proxy.Cut()
	for _, conn := range []net.Conn{client, server, cluster.Must(net.Dial("tcp", proxy.Addr()))(t)} {
		if _, err := read(conn, cluster.Timeout); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Error("a connection outlived a cut")
		}
		_ = conn.Close()
	}
	proxy.Heal()
	connect()
}
