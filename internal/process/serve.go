package process

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/base/sweep"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/process/devfile"
)

const readyPoll = 10 * time.Millisecond

// Service is a router or a host.
type Service interface {
	// Run serves until ctx ends, and then stops cleanly.
	Run(ctx context.Context) error
	// Ready is nil, or why the service cannot take work now.
	Ready() error
}

// Info is what a process writes to its --ready-file. Its parent may know only
// the id of a wrapper, such as `go run`, and not which ports were free.
type Info struct {
	Name string `json:"name"`
	PID  int    `json:"pid"`
	GRPC string `json:"grpc"` // a router's API, or a host's link
	HTTP string `json:"http"`
	// Metrics is the address of /metrics, if that is not HTTP.
	Metrics string   `json:"metrics,omitempty"`
	Types   []string `json:"types,omitempty"` // the room types that a host's games declare
}

// Serve runs a service, and its HTTP routes with health checks and metrics added, until ctx ends, a signal
// comes or a line arrives on the lifeline. It fills in the name, id and HTTP address of info.
func (f *Flags) Serve(ctx context.Context, log *slog.Logger, service Service, routes *http.ServeMux, info Info) error {
	addBallast()
	listener, err := Listen("--http", f.HTTP)
	if err != nil {
		return err
	}
	info.Name, info.PID, info.HTTP = f.Name, os.Getpid(), listener.Addr().String()
	listener = sweep.Listener(listener)
	defer listener.Close()
	sites := map[net.Listener]http.Handler{listener: routes}
	if metricsListener, metrics, err := f.addMetrics(log, service, routes); err != nil {
		return err
	} else if metricsListener != nil {
		sites[metricsListener], info.Metrics = metrics, metricsListener.Addr().String()
	}

	// Signals stay caught to the end, so that none cuts the parking of rooms short.
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(signals)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if f.Lifeline {
		// A read of standard input cannot be interrupted, so this ends with the process.
		go watchLifeline(os.Stdin, stop, func() {
			log.Error("exiting: standard input ended, so the parent process is gone")
			os.Exit(1)
		})
	}

	group, ctx := errgroup.WithContext(ctx)
	addHealth(ctx, routes, service)
	// HTTP outlives ctx by the time that the service takes to stop.
	running, stopped := context.WithCancel(context.WithoutCancel(ctx))
	defer stopped()
	var share secure.Share
	if public, ok := service.(interface{ PendingShare() secure.Share }); ok {
		share = public.PendingShare()
	}
	for port, handler := range sites {
		var config *tls.Config
		if port == listener && f.public != nil {
			// Only HTTP/1.1, so that a WebSocket always has a connection to itself.
			config = f.public.Server("http/1.1")
		}
		if f.Loopback {
			handler = loopbackOnly(handler)
		}
		group.Go(func() error { return ServeHTTP(running, log, port, config, share, handler) })
	}
	group.Go(func() error {
		f.awaitStop(ctx, log, service, signals)
		stop()
		return nil
	})
	group.Go(func() error {
		f.keepReloading(running, log)
		return nil
	})
	group.Go(func() error {
		FollowLoad(ctx) // stopping is a burst of work
		return nil
	})
	group.Go(func() error {
		ReturnMemory(ctx)
		return nil
	})
	group.Go(func() error { return f.announce(ctx, log, service, info) })
	group.Go(func() error {
		defer stopped()
		defer stop()
		err := service.Run(ctx)
		if ctx.Err() != nil && errors.Is(err, context.Canceled) {
			return nil
		}
		return err
	})
	return group.Wait()
}

// awaitStop returns at the signal that stops the service. One that can drain
// does so at the first, except for a developer's Ctrl-C.
func (f *Flags) awaitStop(ctx context.Context, log *slog.Logger, service Service, signals <-chan os.Signal) {
	drainer, drains := service.(interface{ Drain() })
	for ; ; drains = false {
		select {
		case <-ctx.Done():
			return
		case got := <-signals:
			if !drains || got == os.Interrupt && (f.DataDir != "" || f.Lifeline) {
				return
			}
			log.Info("draining; a second signal parks the rooms at once")
			drainer.Drain()
		}
	}
}

func watchLifeline(lifeline io.Reader, stop, orphaned func()) {
	for lines := bufio.NewScanner(lifeline); lines.Scan(); {
		stop()
	}
	orphaned()
}

func (f *Flags) announce(ctx context.Context, log *slog.Logger, service Service, info Info) error {
	for service.Ready() != nil {
		if !task.Sleep(ctx, readyPoll) {
			return nil
		}
	}
	log.Info("ready", "name", info.Name, "grpc", info.GRPC, "http", info.HTTP)
	if f.ReadyFile == "" {
		return nil
	}
	return devfile.WriteJSON(f.ReadyFile, info)
}
