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
	const chunk, chunks = 32 << 10, 10
	for pause, whole := range map[time.Duration]bool{5 * time.Second: true, 20 * time.Second: false} {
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
				time.Sleep(pause)
				_, err = io.ReadFull(client, make([]byte, chunk))
			}
			if (err == nil) != whole {
				t.Errorf("with pauses of %s, the download ended with %v", pause, err)
			}
		})
	}
}
