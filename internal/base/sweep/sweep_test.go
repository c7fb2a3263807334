package sweep

import (
	"bytes"
	"errors"
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/net/nettest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func listen(t *testing.T) net.Listener {
	t.Helper()
	inner, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	l := Listener(inner)
	t.Cleanup(func() { _ = l.Close() })
	return l
}

func pair(t *testing.T, l net.Listener) (swept, plain net.Conn) {
	t.Helper()
	plain, err := net.Dial("tcp", l.Addr().String())
	if err == nil {
		swept, err = l.Accept()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = errors.Join(swept.Close(), plain.Close()) })
	return swept, plain
}

func TestItKeepsTheRulesOfAConn(t *testing.T) {
	l := listen(t)
	for _, flipped := range []bool{false, true} {
		nettest.TestConn(t, func() (a, b net.Conn, stop func(), err error) {
			if a, b = pair(t, l); flipped {
				a, b = b, a
			}
			return a, b, func() { _ = errors.Join(a.Close(), b.Close()) }, nil
		})
	}
}

func TestTheLastBytesAndTheEndMayComeTogether(t *testing.T) {
	l := listen(t)
	for range 200 {
		swept, plain := pair(t, l)
		_, _ = plain.Write([]byte("bye"))
		_ = plain.Close()
		_ = swept.SetDeadline(time.Now().Add(time.Minute))
		if got, err := io.ReadAll(swept); string(got) != "bye" || err != nil {
			t.Fatalf("got %q, %v", got, err)
		}
	}
}

func TestManyBusyConnectionsLoseNothingAndOutliveTheirListener(t *testing.T) {
	l := listen(t)
	var wg sync.WaitGroup
	defer wg.Wait()
	for i := range 300 {
		swept, plain := pair(t, l)
		_ = plain.SetDeadline(time.Now().Add(time.Minute))
		wg.Go(func() { _, _ = io.Copy(swept, swept) })
		wg.Go(func() {
			defer plain.Close()
			for start, n := time.Now(), 0; time.Since(start) < 4*window; n++ {
				sent, got := []byte{byte(i), byte(n)}, make([]byte, 2)
				_, _ = plain.Write(sent)
				if _, err := io.ReadFull(plain, got); err != nil || !bytes.Equal(got, sent) {
					t.Errorf("sent %v, and got %v, %v", sent, got, err)
					return
				}
			}
		})
	}
	_ = l.Close()
}
