package daemon

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/roomd-dev/roomd/internal/sweep"

	"github.com/roomd-dev/roomd/internal/devfile"
	"github.com/roomd-dev/roomd/internal/limits"
	"github.com/roomd-dev/roomd/internal/secure"
)

const (
	readyPoll   = 10 * time.Millisecond
	httpTimeout = 10 * time.Second
)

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

// Listen listens on the address that a flag gave.
func Listen(flag, addr string) (net.Listener, error) {
	if _, _, err := net.SplitHostPort(addr); err != nil {
		return nil, fmt.Errorf("%s %q is not an address: write HOST:PORT, such as 127.0.0.1:7400", flag, addr)
	}
	listener, err := net.Listen("tcp", addr)
	const windowsAddrInUse = syscall.Errno(10048)
	if errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, windowsAddrInUse) {
		return nil, fmt.Errorf("listen on %s: the port is already in use: stop what holds it, or choose another with %s (port 0 picks a free one)", addr, flag)
	}
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", flag, addr, err)
	}
	return listener, nil
}

// Serve runs a service, and its HTTP routes with health checks and metrics added, until ctx ends, a signal
// comes or the lifeline says to stop. It fills in the name, id and HTTP address of info.
func (f *Flags) Serve(ctx context.Context, log *slog.Logger, service Service, routes *http.ServeMux, info Info) error {
	paceCollector()
	listener, err := Listen("--http", f.HTTP)
	if err != nil {
		return err
	}
	info.Name, info.PID, info.HTTP = f.Name, os.Getpid(), listener.Addr().String()
	listener = sweep.Listener(listener)
	defer listener.Close()
	sites := map[net.Listener]http.Handler{listener: routes}
	if apart, metrics, err := f.addMetrics(service, routes); err != nil {
		return err
	} else if apart != nil {
		sites[apart], info.Metrics = metrics, apart.Addr().String()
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
	for port, handler := range sites {
		var config *tls.Config
		if port == listener && f.public != nil {
			// Only HTTP/1.1, so that a WebSocket always has a connection to itself.
			config = f.public.Server("http/1.1")
		}
		if f.Loopback {
			handler = loopbackOnly(handler)
		}
		group.Go(func() error { return serveHTTP(running, log, port, config, handler) })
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

func serveHTTP(ctx context.Context, log *slog.Logger, listener net.Listener, config *tls.Config, handler http.Handler) error {
	lobby := secure.NewLobby(listener)
	if listener = lobby; config != nil {
		listener = tls.NewListener(lobby, config)
	}
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: httpTimeout,
		IdleTimeout:       httpTimeout,
		MaxHeaderBytes:    limits.Headers,
		ConnContext:       func(ctx context.Context, conn net.Conn) context.Context { return lobby.Context(ctx, conn.RemoteAddr()) },
		ConnState: func(conn net.Conn, state http.ConnState) {
			switch state {
			case http.StateActive:
				lobby.Renew(conn.RemoteAddr())
			case http.StateClosed:
				lobby.Release(conn.RemoteAddr())
			}
		},
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve HTTP on %s: %w", listener.Addr(), err)
	}
	return nil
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
	poll := time.NewTicker(readyPoll)
	defer poll.Stop()
	for service.Ready() != nil {
		select {
		case <-ctx.Done():
			return nil
		case <-poll.C:
		}
	}
	log.Info("ready", "name", info.Name, "grpc", info.GRPC, "http", info.HTTP)
	if f.ReadyFile == "" {
		return nil
	}
	return devfile.WriteJSON(f.ReadyFile, info)
}

// addHealth serves /healthz, which says that the process lives, and /readyz,
// which says that it can take work or why not.
func addHealth(ctx context.Context, mux *http.ServeMux, service Service) {
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "ok\n")
	})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		err := service.Ready()
		if ctx.Err() != nil {
			err = errors.New("stopping")
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
}
