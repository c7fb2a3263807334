// Command soak looks for leaks in real processes.
//
//	go run ./test/soak --duration 20m
//
// Rooms and players come and go on two routers and two hosts. The first host is
// drained now and then, and the second is stopped or killed and started again.
// The run fails unless goroutines, live heap, etcd keys, and JetStream's bytes,
// subjects and consumers level off, and return to where they started once the
// rooms are gone.
//
// The start is measured after one room of each kind has come and gone, so that
// what a process builds only once does not count as a leak.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
)

type options struct {
	Duration  time.Duration `help:"How long rooms keep coming." default:"20m"`
	Rooms     int           `help:"How many rooms are played at once." default:"6"`
	Retention time.Duration `help:"How long the cluster keeps closed rooms and events." default:"2s"`
	Settle    time.Duration `help:"How long the figures get to return." default:"1m"`
}

func main() {
	var o options
	kong.Parse(&o, kong.Name("soak"), kong.Description("Check that roomd's use of memory and stores levels off and returns."))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := o.run(ctx, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(1)
	}
	fmt.Println("Everything levelled off and returned.")
}

// shortest leaves time for the retention to fill, and for a fault of each kind.
const shortest = 20 * time.Second

func (o options) run(ctx context.Context, out io.Writer) (err error) {
	if o.Duration < shortest || o.Rooms < 1 {
		return fmt.Errorf("--duration must be at least %s, and --rooms at least 1", shortest)
	}
	r, err := startRig(ctx, o.Retention)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.close()) }()

	var h history
	if h.start, err = r.warmUp(ctx, o.Settle); err != nil {
		return fmt.Errorf("warm up: %w", err)
	}
	if h.during, err = r.churn(ctx, o.Duration, o.Rooms); err != nil {
		h.end = append([]sample{h.start}, h.during...)[len(h.during)]
		h.print(out)
		return fmt.Errorf("the run ended early, under load: %w\n%s", err, r.warnings())
	}
	if h.end, err = r.settle(ctx, o.Settle, func(s sample) bool { return returned(h.start, s) == nil }); err != nil {
		return err
	}
	h.print(out)
	fmt.Fprintln(out, r.counts.String())
	return errors.Join(h.levelled(), returned(h.start, h.end), r.counts.enough(o.Duration))
}
