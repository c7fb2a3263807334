package process

import (
	"io"
	"log/slog"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/roomd-dev/roomd/internal/base/secure"
)

// oneConn is a listener with one connection.
type oneConn struct {
	conns chan net.Conn
	net.Listener
}

func (l oneConn) Accept() (net.Conn, error) {
	if conn, ok := <-l.conns; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l oneConn) Close() error { close(l.conns); return nil }

func TestADownloadLastsAsLongAsItsClientReads(t *testing.T) {
	const chunk, chunks = 32 << 10, 256
	for _, c := range []struct {
		atOnce int // the chunks that buffers take before the first pause
		pause  time.Duration
		whole  bool
	}{
		{0, 5 * time.Second, true},
		{0, 20 * time.Second, false},
		{128, 3 * time.Minute, true},
		{200, 10 * time.Minute, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			client, server := net.Pipe()
			listener := oneConn{conns: make(chan net.Conn, 1)}
			listener.conns <- server
			go func() {
				_ = ServeHTTP(t.Context(), slog.New(slog.DiscardHandler), listener, nil, secure.Share{}, Downloads(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
					for range chunks {
						_, _ = w.Write(make([]byte, chunk))
					}
				})))
			}()
			defer client.Close()
			_, err := io.WriteString(client, "GET / HTTP/1.0\r\n\r\n")
			for i := 0; i < chunks && err == nil; i++ {
				if i >= c.atOnce {
					time.Sleep(c.pause)
				}
				_, err = io.ReadFull(client, make([]byte, chunk))
			}
			if (err == nil) != c.whole {
				t.Errorf("with pauses of %s after %d chunks, the download ended with %v", c.pause, c.atOnce, err)
			}
		})
	}
}
