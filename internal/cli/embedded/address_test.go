package embedded_test

import (
	"context"
	"net"
	"os"
	"os/exec"
	"sync"
	"testing"

	"github.com/roomd-dev/roomd/internal/cli/embedded"
)

func TestAFreeAddressIsFreeWhileChildrenAreBeingStarted(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	var children sync.WaitGroup
	defer children.Wait()
	defer stop()
	children.Go(func() {
		for ctx.Err() == nil {
			_ = exec.Command(os.DevNull).Run() // it is forked before it fails
		}
	})
	for range 500 {
		addr, err := embedded.FreeAddr("127.0.0.1")
		if err != nil {
			t.Fatal(err)
		}
		listener, err := net.Listen("tcp", addr)
		if err != nil {
			t.Fatal(err)
		}
		_ = listener.Close()
	}
}
