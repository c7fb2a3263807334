package devweb

import (
	"crypto/rand"
	"net/http"
	"strings"
	"time"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/auth"
)

// mountGuests lets a page with no backend get a player's token, under any name that it asks for.
func mountGuests(routes *http.ServeMux, key auth.Key) {
	routes.Handle("POST /dev/guest", allowCORS(call(func(_ *http.Request, body struct{ Actor string }) (any, error) { return guest(key, body.Actor) })))
	routes.Handle("OPTIONS /dev/guest", allowCORS(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })))
}

func guest(key auth.Key, actor string) (any, error) {
	if actor == "" {
		actor = "guest-" + strings.ToLower(rand.Text()[:6])
	}
	if strings.TrimSpace(actor) == "" {
		return nil, apierr.New(apierr.Invalid, "the actor is blank: give a name, or none to have one made up")
	}
	token, err := key.Sign(auth.Claims{Scope: auth.Player, Subject: actor, Types: []string{"*"}, Expires: time.Now().Add(tokenLife)})
	return map[string]string{"token": token, "actor": actor}, err
}

// allowCORS lets a developer's own page call a route.
func allowCORS(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Vary", "Origin")
		if origin := r.Header.Get("Origin"); origin != "" {
			w.Header().Set("Access-Control-Allow-Origin", origin)
			w.Header().Set("Access-Control-Allow-Headers", "Content-Type")
		}
		next.ServeHTTP(w, r)
	})
}
