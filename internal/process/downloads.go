package process

import (
	"net/http"

	"github.com/roomd-dev/roomd/internal/base/secure"
)

// Downloads lets a handler that needs no token send for as long as its client keeps
// reading. Otherwise the time-out for unauthenticated connections would cut a large file short.
func Downloads(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(download{w, func() { secure.Extend(r.Context()) }}, r)
	})
}

type download struct {
	http.ResponseWriter
	renew func()
}

func (d download) Write(data []byte) (int, error) {
	defer d.renew()
	return d.ResponseWriter.Write(data)
}
