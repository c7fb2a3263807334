package sweep

import (
	"bytes"
	"errors"
	"io"
	"net"
	"testing"
	"time"

	"golang.org/x/net/nettest"
)

func TestADirectConnKeepsTheRules(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	nettest.TestConn(t, func() (net.Conn, net.Conn, func(), error) {
		a, b := pair(t, DirectListener{l})
		return a, Direct(b), func() { _ = errors.Join(a.Close(), b.Close()) }, nil
	})
}

func TestWhatIsSkimmedAndWhatIsReadMakeTheStream(t *testing.T) {
	swept, plain := pair(t, listen(t))
	var got []byte // the two never add to it at once: a skim needs Read to be waiting
	skimmed := 0
	swept.(Conn).Skim(func(data []byte) int {
		n := len(data) / 2
		if data[0]%2 == 0 {
			n = len(data)
		}
		got, skimmed = append(got, data[:n]...), skimmed+n
		return n
	})
	var sent []byte
	for i := range 200_000 {
		sent = append(sent, byte(i%251))
	}
	go func() {
		for rest, size := sent, 1; len(rest) > 0; size = size*3%9973 + 1 {
			n, _ := plain.Write(rest[:min(size, len(rest))])
			rest = rest[max(n, 1):]
			time.Sleep(time.Millisecond)
		}
		_ = plain.Close()
	}()
	_ = swept.SetDeadline(time.Now().Add(time.Minute))
	for buffer := make([]byte, 700); ; {
		n, err := swept.Read(buffer)
		if got = append(got, buffer[:n]...); err != nil {
			break
		}
	}
	if !bytes.Equal(got, sent) || skimmed == 0 {
		t.Errorf("got %d bytes of %d, %d by skimming; the same: %t", len(got), len(sent), skimmed, bytes.Equal(got, sent))
	}
}

func TestTryWriteSendsAllOrNothing(t *testing.T) {
	swept, plain := pair(t, listen(t))
	var want []byte
	for i := byte(0); ; i++ {
		frame := bytes.Repeat([]byte{i}, 100_003)
		if !swept.(Conn).TryWrite(frame) {
			break // the peer is not reading
		}
		want = append(want, frame...)
	}
	go func() {
		_, _ = swept.Write([]byte("end"))
		_ = swept.Close()
	}()
	_ = plain.SetDeadline(time.Now().Add(time.Minute))
	if got, err := io.ReadAll(plain); len(want) == 0 || !bytes.Equal(got, append(want, "end"...)) {
		t.Errorf("got %d bytes after sending %d: %v", len(got), len(want)+3, err)
	}
}

func TestSweepsAreFewerOnlyWhileEverySocketRests(t *testing.T) {
	const ms = time.Millisecond
	resting := func(d time.Duration) *conn {
		c := new(conn)
		c.Rest(started.Add(time.Second + d))
		return c
	}
	for want, recent := range map[time.Duration][]*conn{
		restInterval: {resting(40 * ms), resting(30 * ms)},
		7 * ms:       {resting(40 * ms), resting(7 * ms)},
		Interval:     {resting(40 * ms), new(conn)},
	} {
		if got := pause(recent, time.Second); got != want {
			t.Errorf("the pause is %v, want %v", got, want)
		}
	}
}
