package process

import (
	"fmt"
	"net/http"
	"net/url"

	"github.com/roomd-dev/roomd/internal/base/secure"
)

// loopbackOnly keeps other sites' pages away from a server on this machine. A
// page shows in Origin, or in Host if its own name was pointed at loopback.
func loopbackOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		refuse := func(header, value string) {
			http.Error(w, fmt.Sprintf("the %s %.200q is refused: a dev cluster serves only localhost and loopback addresses", header, value), http.StatusForbidden)
		}
		if !isLoopback("http://" + r.Host) {
			refuse("host", r.Host)
			return
		}
		for _, origin := range r.Header.Values("Origin") {
			if !isLoopback(origin) {
				refuse("origin", origin)
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

func isLoopback(origin string) bool {
	u, err := url.Parse(origin)
	if err != nil || origin != "http://"+u.Host && origin != "https://"+u.Host {
		return false
	}
	return secure.IsLoopback(u.Hostname())
}
