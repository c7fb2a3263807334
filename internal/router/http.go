package router

import (
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/metadata"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/router/gateway"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// API serves everything under /v1/: play over WebSocket, events and live lists as Server-Sent Events, and the unary calls as JSON.
func (r *Router) API() http.Handler {
	calls := gateway.New(r.authorizeUnary)
	roomdv1.RegisterRoomServiceServer(calls, roomService{Router: r})
	roomdv1.RegisterOperatorServiceServer(calls, operatorService{Router: r})
	roomdv1.RegisterWebhookServiceServer(calls, webhookService{Router: r})
	roomdv1.RegisterBackendServiceServer(calls, backendService{Router: r})
	roomdv1.RegisterStreamServiceServer(calls, streamService{Router: r})
	roomdv1.RegisterGuestServiceServer(calls, guestService{Router: r})
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r.requests.Add(1)
		defer r.requests.Add(-1)
		req = req.WithContext(r.perAddress.from(req.Context(), req.RemoteAddr, req.Header.Values("X-Forwarded-For")))
		header := w.Header()
		header.Set("Cache-Control", "no-store")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Vary", "Origin")
		if origin := req.Header.Get("Origin"); origin != "" {
			if !r.allows(origin, req) {
				gateway.WriteError(w, apierr.New(apierr.Forbidden, "pages from %.200q may not call this router: see its --origins", origin))
				return
			}
			header.Set("Access-Control-Allow-Origin", origin)
		}
		switch {
		case req.Method == http.MethodOptions:
			header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
			header.Set("Access-Control-Allow-Headers", "Authorization, Content-Type, Last-Event-ID")
			header.Set("Access-Control-Max-Age", "3600")
			w.WriteHeader(http.StatusNoContent)
		case r.stopping.Err() != nil:
			gateway.WriteError(w, errStopping)
		case !r.serving.Load():
			gateway.WriteError(w, apierr.New(apierr.Unavailable, "the router is starting"))
		case req.URL.Path == "/v1/play":
			r.playSocket(w, req)
		case req.URL.Path == "/v1/events" && req.Method == http.MethodGet && req.ContentLength == 0:
			r.serveEvents(w, req)
		case req.URL.Path == "/v1/rooms/watch" && req.Method == http.MethodGet && req.ContentLength == 0:
			stream := gateway.NewEventStream(w)
			stream.Fail(r.serveRooms(stream, req))
		case req.URL.Path == "/v1/guests":
			calls.ServeUpTo(w, req, limits.TokenlessRequest)
		case req.ContentLength == 0 || r.mayUpload(w, req):
			calls.ServeHTTP(w, req)
		}
	})
}

// mayUpload answers a request that has no valid token, before its body is read.
func (r *Router) mayUpload(w http.ResponseWriter, req *http.Request) bool {
	ctx := metadata.NewIncomingContext(req.Context(), metadata.MD{"authorization": req.Header.Values("Authorization")})
	claims, err := auth.Verify(ctx, r.cfg.Key, r.cfg.Issuer, auth.Bearer(ctx))
	if err != nil {
		w.Header().Set("Connection", "close") // else the server would read the body first
		gateway.WriteError(w, err)
		return false
	}
	keepConnection(ctx, claims)
	return true
}

// awaitRequests lets calls finish, and sockets send their final error. The HTTP server knows nothing of sockets.
func (r *Router) awaitRequests(deadline time.Time) {
	const poll = 5 * time.Millisecond
	for r.requests.Load() > 0 && time.Now().Before(deadline) {
		time.Sleep(poll)
	}
}

// allows reports whether a page may call the API. The router's own pages always may.
// Behind a proxy that rewrites Host, only the browser knows that a page is one of those.
func (r *Router) allows(origin string, req *http.Request) bool {
	if parsed, err := url.Parse(origin); err == nil && strings.EqualFold(parsed.Host, req.Host) || req.Header.Get("Sec-Fetch-Site") == "same-origin" {
		return true
	}
	return slices.ContainsFunc(r.cfg.Origins, func(pattern string) bool {
		matches, _ := path.Match(strings.ToLower(pattern), strings.ToLower(origin))
		return matches || pattern == "*" || strings.EqualFold(pattern, origin) // an IPv6 address does not match itself
	})
}
