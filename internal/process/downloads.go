package process

import (
	"net/http"
	"time"

	"github.com/roomd-dev/roomd/internal/base/secure"
)

// The kernel and a proxy take megabytes at once, and then no more until much of that has been read.
// So a write may wait for as long as the slowest client needs for what may be buffered.
const (
	slowestBytesPerSecond = 8 << 10
	mostBufferedBytes     = 4 << 20
)

// Downloads lets a handler that needs no token send for as long as its client keeps
// reading. Otherwise the time-out for unauthenticated connections would cut a large file short.
func Downloads(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(&download{ResponseWriter: w, request: r}, r)
	})
}

type download struct {
	http.ResponseWriter
	request  *http.Request
	buffered int
}

func (d *download) Write(data []byte) (int, error) {
	n, err := d.ResponseWriter.Write(data)
	d.buffered = min(d.buffered+n, mostBufferedBytes)
	secure.Extend(d.request.Context(), time.Duration(d.buffered/slowestBytesPerSecond)*time.Second)
	return n, err
}
