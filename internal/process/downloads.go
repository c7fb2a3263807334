package process

import "net/http"

type renewKey struct{}

// Downloads lets a handler that needs no token send for as long as its client keeps
// reading. Otherwise the time-out for unauthenticated connections would cut a large file short.
func Downloads(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if renew, ok := r.Context().Value(renewKey{}).(func()); ok {
			w = download{w, renew}
		}
		next.ServeHTTP(w, r)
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
