// Package devweb is the routes under /dev/ that only a router of `roomd dev`
// has: signing in by link or as a guest, adding bots, and killing a host.
//
// Anyone who reaches it may play under any name, so it must sit behind the
// daemon's check for loopback. All else needs a token, or a code from one.
//
// Each route is a POST of a JSON object of up to 4 KiB, and fails as the API does:
//
//	route         token     body       answer
//	/dev/guest    none      {"actor"}  {"token","actor"}: a player's, for a day
//	/dev/bots     player    {"room"}   {}
//	/dev/codes    operator             {"code","expiresAt"}
//	/dev/session  none      {"code"}   {"token"}: an operator's, for a day
//	/dev/kill     operator  {"host"}   {"name","pid"}
//
// Bots join only a room of type arena, leave with the last person, and play in up
// to 16 rooms. The latest 64 unused codes work, until the router restarts. Only a
// host that `roomd dev` started can be killed.
//
// With a TypeScript game it also serves that game's page, at the root. A script
// that it adds to the page waits on the WebSocket /dev/reload for a save.
package devweb

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/words"
	"github.com/roomd-dev/roomd/internal/cli/bots"
	"github.com/roomd-dev/roomd/internal/process/devfile"
	"github.com/roomd-dev/roomd/internal/router/gateway"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
)

const (
	maxBody     = 4 << 10
	callTimeout = 15 * time.Second
	tokenLife   = 24 * time.Hour
)

// server is the state behind the routes.
type server struct {
	key       auth.Key
	dataDir   string // holds dev.json
	codes     codes
	opponents *bots.Opponents
}

// Mount adds the routes to a router whose API is at grpc and whose keyFile lies in
// the dev cluster's folder. Call stop once they are no longer served, to end the bots.
func Mount(routes *http.ServeMux, key auth.Key, keyFile, grpc string) (stop func(), _ error) {
	addrs := []string{grpc}
	backend, err := client.Dial(client.Options{Addrs: addrs, TokenSource: func(context.Context) (string, error) {
		return key.Sign(auth.Claims{Scope: auth.Backend, Subject: "bots", Expires: time.Now().Add(tokenLife)})
	}})
	if err != nil {
		return nil, err
	}
	s := &server{key: key, dataDir: filepath.Dir(keyFile), opponents: bots.NewOpponents(backend, addrs)}
	routes.Handle("POST /dev/codes", call(s.newCode))
	routes.Handle("POST /dev/session", call(s.session))
	routes.Handle("POST /dev/bots", call(s.addBots))
	routes.Handle("POST /dev/kill", call(s.kill))
	mountGuests(routes, key)
	stopPage := func() {}
	if game := os.Getenv(devfile.GameVariable); game != "" {
		stopPage = mountPage(routes, game, s.dataDir, os.Stderr)
	}
	return func() {
		stopPage()
		s.opponents.Close()
		backend.Close()
	}, nil
}

// call serves a function as JSON, with the API's errors. An empty body stands for {}.
func call[Body any](handle func(*http.Request, Body) (any, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(callTimeout))
		var body Body
		if err := decode(http.MaxBytesReader(w, r.Body, maxBody), &body); err != nil {
			gateway.WriteError(w, apierr.New(apierr.Invalid, "read the body, a JSON object of at most %d bytes: %v", maxBody, err))
			return
		}
		answer, err := handle(r, body)
		if refusal, ok := errors.AsType[*client.Error](err); ok {
			err = apierr.New(words.Value[roomdv1.ErrorCode](refusal.Code), "%v", err)
		}
		if err != nil {
			gateway.WriteError(w, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(answer)
	})
}

func decode(from io.Reader, into any) error {
	data, err := io.ReadAll(from)
	text := strings.TrimSpace(string(data))
	if err != nil || text == "" {
		return err
	}
	if !utf8.ValidString(text) {
		return errors.New("it is not UTF-8")
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be a JSON %s", cmp.Or(strings.ToLower(wrong.Field), "it"), wrong.Value)
	}
	if err == nil && decoder.InputOffset() < int64(len(text)) {
		return errors.New("more follows the object")
	}
	return err
}

// require checks a request's token. An operator's always passes.
func (s *server) require(r *http.Request, scope auth.Scope) error {
	claims, err := s.key.Verify(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	if err == nil && claims.Scope != scope && claims.Scope != auth.Operator {
		return apierr.New(apierr.Forbidden, "%s needs a token of scope %s, and this one's is %s", r.URL.Path, scope, claims.Scope)
	}
	return err
}

func (s *server) newCode(r *http.Request, _ struct{}) (any, error) {
	if err := s.require(r, auth.Operator); err != nil {
		return nil, err
	}
	return s.codes.issue(time.Now()), nil
}

func (s *server) session(_ *http.Request, body struct{ Code string }) (any, error) {
	if !s.codes.redeem(body.Code, time.Now()) {
		return nil, apierr.New(apierr.BadToken, "the link has been used or has expired: get a new one with \"roomd console\"")
	}
	token, err := s.key.Sign(auth.Claims{Scope: auth.Operator, Subject: "console", Expires: time.Now().Add(tokenLife)})
	return map[string]string{"token": token}, err
}

func (s *server) addBots(r *http.Request, body struct{ Room string }) (any, error) {
	if err := s.require(r, auth.Player); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(r.Context(), callTimeout)
	defer cancel()
	return struct{}{}, s.opponents.Add(ctx, body.Room)
}

func (s *server) kill(r *http.Request, body struct{ Host string }) (any, error) {
	if err := s.require(r, auth.Operator); err != nil {
		return nil, err
	}
	// Only dev.json is trusted: a host that registers may claim any process id.
	file, err := devfile.Read(s.dataDir)
	if err != nil {
		return nil, apierr.New(apierr.Unavailable, "%v", err)
	}
	host, ok := file.Host(body.Host)
	if !ok {
		return nil, apierr.New(apierr.NotFound, "roomd dev runs no host named %q: it is down, or was started by hand", body.Host)
	}
	if err := host.Kill(); err != nil {
		return nil, apierr.New(apierr.Unavailable, "kill %s: %v", body.Host, err)
	}
	return host, nil
}
