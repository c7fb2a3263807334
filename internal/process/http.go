package process

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/secure"
)

const httpTimeout = 10 * time.Second

// ServeHTTP serves until ctx ends, with limits on connections that show no token. Config is nil for plain text.
func ServeHTTP(ctx context.Context, log *slog.Logger, listener net.Listener, config *tls.Config, share secure.Share, handler http.Handler) error {
	preAuth := secure.NewPreAuthListener(listener, share, log)
	if listener = preAuth; config != nil {
		listener = tls.NewListener(preAuth, config)
	}
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: httpTimeout,
		IdleTimeout:       httpTimeout,
		MaxHeaderBytes:    limits.Headers,
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return preAuth.Context(ctx, conn.RemoteAddr())
		},
		ConnState: func(conn net.Conn, state http.ConnState) {
			switch state {
			case http.StateActive:
				preAuth.Renew(conn.RemoteAddr())
			case http.StateClosed:
				preAuth.Release(conn.RemoteAddr())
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

// addHealth serves /healthz, which reports that the process is alive, and /readyz,
// which reports that it can take work, or why not.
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
