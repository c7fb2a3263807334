package host

import (
	"context"
	"net"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/games"
	"github.com/roomd-dev/roomd/internal/game/engine"
)

func TestADrainEndsTheWaitForTheStores(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	a, err := New(Config{Name: "host", Etcd: []string{silent.Addr().String()}, StoreWait: time.Hour, Games: engine.All(games.All()), MaxRooms: 1})
	if err != nil {
		t.Fatal(err)
	}
	go func() {
		if conn, err := silent.Accept(); err == nil {
			a.Drain()
			_ = conn.Close()
		}
	}()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	if err := a.Run(ctx); err != nil || ctx.Err() != nil {
		t.Fatalf("the drained host did not end by itself: %v", err)
	}
}
