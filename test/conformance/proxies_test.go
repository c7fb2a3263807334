package conformance

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
)

// overHTTP is for SDKs that use HTTP and WebSocket.
var overHTTP = []scenario{
	{"path-prefix", pathPrefix},
	{"upgrade-dropped", upgradeDropped},
}

// behind serves the router through a reverse proxy, and returns that proxy's address.
func (r *rig) behind(wrap func(router http.Handler) http.Handler) string {
	proxy := httptest.NewServer(wrap(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: r.router})))
	r.Cleanup(proxy.Close)
	return proxy.Listener.Addr().String()
}

func pathPrefix(r *rig) {
	r.declare()
	proxy := r.behind(func(router http.Handler) http.Handler { return http.StripPrefix("/my/game", router) })
	for _, prefix := range []string{"/my/game", "/my/game/"} {
		ann := r.player("ann", proxy+prefix)
		id := ann.create(options{}).ID
		r.equal("the room", ask[room](ann, request{Op: "get", Name: id}).ID, id)
		ann.must(request{Op: "list"}, nil)
		ann.join(id).must(request{Op: "leave"}, nil)
	}
}

func upgradeDropped(r *rig) {
	id := r.room()
	proxy := r.behind(func(router http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			req.Header.Del("Upgrade")
			router.ServeHTTP(w, req)
		})
	})
	ann := r.player("ann", proxy)
	ann.must(request{Op: "get", Name: id}, nil)
	ann.refused(request{Op: "join", Name: id}, "wrong_address", "must pass the Upgrade")
	r.player("bob", proxy, r.router).join(id)
}
