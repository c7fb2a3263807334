package gateway

import (
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"testing/synctest"
	"time"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// piped is a response that goes straight to a connection with no buffer.
type piped struct {
	http.ResponseWriter
	net.Conn
}

func (p piped) Write(data []byte) (int, error) { return p.Conn.Write(data) }

func (piped) Flush() {}

func TestAReaderThatStopsReadingIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ours, theirs := net.Pipe()
		stream, beat := NewEventStream(piped{httptest.NewRecorder(), ours}), &roomdv1.WatchEventsResponse{Cursor: "c.1"}
		const reads, pause = 3, transferTimeout - time.Second
		go func() {
			for range reads {
				time.Sleep(pause)
				_, _ = theirs.Read(make([]byte, 100))
			}
		}()
		start, err := time.Now(), error(nil)
		for err == nil {
			err = stream.Send(beat)
		}
		if took := time.Since(start); !errors.Is(err, os.ErrDeadlineExceeded) || took != reads*pause+transferTimeout {
			t.Errorf("after %s: %v", took, err)
		}
	})
}
