//go:build unix

package embedded

import (
	"fmt"
	"net"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/roomd-dev/roomd/internal/base/secure"
)

// socketDialer dials a Unix socket, whatever the client asks for.
type socketDialer string

func (path socketDialer) Dial(_, _ string) (net.Conn, error) { return net.Dial("unix", string(path)) }

// BenchmarkRelay is the CPU time of one write to a stream in memory, client included, over TCP and through the socket's relay.
func BenchmarkRelay(b *testing.B) {
	timeOnCPU := func() time.Duration {
		var usage syscall.Rusage
		check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	for _, kib := range []int{1, 16, 256} {
		for _, way := range []string{"tcp", "socket"} {
			b.Run(fmt.Sprintf("%dKiB/%s", kib, way), func(b *testing.B) {
				dir, addr, url := b.TempDir(), "", "127.0.0.1"
				var options []nats.Option
				if path := filepath.Join(dir, "s"); way == "socket" {
					addr, options = secure.SocketScheme+path, append(options, nats.SetCustomDialer(socketDialer(path)))
				}
				server, err := StartNATS(dir, addr)
				check(b, err)
				defer server.Close()
				if way == "tcp" {
					url = server.Addr()
				}
				conn, err := nats.Connect(url, options...)
				check(b, err)
				defer conn.Close()
				js, err := jetstream.New(conn)
				check(b, err)
				_, err = js.CreateStream(b.Context(), jetstream.StreamConfig{Name: "room", MaxMsgs: 1, Storage: jetstream.MemoryStorage})
				check(b, err)
				state, before := make([]byte, kib<<10), timeOnCPU()
				for b.Loop() {
					_, err := js.Publish(b.Context(), "room", state)
					check(b, err)
				}
				b.ReportMetric(float64((timeOnCPU()-before).Microseconds())/float64(b.N), "cpu-µs/op")
			})
		}
	}
}
