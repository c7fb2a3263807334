// Package console serves the web console, and in development the arena page.
//
// The pages are static and hold no secret: they call the API with the user's
// token. Their source is in web, where `npm run build` writes static/*.js.
// Every address in them is relative, so that they work under a proxy's path prefix.
//
// A visible page polls every second, and less often when answers are slow. If the
// router does not answer, the page says so and keeps what it had. Lists show 25
// rows at a time, and the cluster page loads up to 20,000 rooms. Its search matches
// every term against a room's id, type, phase, key, actors and properties. A
// drain's plan is shown first, and checked again before it starts. The browser
// keeps a token from a dev link for all tabs, and a pasted one for that tab only.
//
// The arena page plays the stock game against three bots, and its address is an
// invitation to the same match. /arena/?name=NAME gets a seat back within its 30 s
// of grace. It reports a pause for any time of 1 s or more without updates, also
// with no change of host, and how far the tick went back.
//
// A room's page cuts each value at 2,000 characters; `roomd rooms inspect` prints
// it whole.
package console

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"
)

// Where the pages are served.
const (
	Path      = "/console/"
	ArenaPath = "/arena/"
)

// policy allows only the router's own files and API, and no string to become markup or code.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

//go:embed static
var static embed.FS

// types does not leave the choice to the system, whose table may be wrong.
var types = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".json": "application/json",
	".svg":  "image/svg+xml",
}

// Mount adds the pages to a router's routes. With dev, they offer what package devweb serves.
// The root leads to the console, unless the routes already have a page there.
func Mount(routes *http.ServeMux, dev bool) {
	files := map[string]string{
		Path + "{$}": "console.html", Path + "console.js": "console.js", Path + "style.css": "style.css", Path + "icon.svg": "icon.svg",
	}
	if dev {
		files[ArenaPath+"{$}"], files[ArenaPath+"arena.js"], files[ArenaPath+"arena.css"] = "arena.html", "arena.js", "arena.css"
	}
	for route, name := range files {
		content, err := fs.ReadFile(static, "static/"+name)
		if err != nil {
			panic(err) // the build lacks a file
		}
		routes.Handle("GET "+route, serve(name, content, policy))
		if page, ok := strings.CutSuffix(route, "/{$}"); ok {
			routes.HandleFunc("GET "+page, addSlash)
		}
	}
	routes.Handle("GET "+Path+"mode.json", serve("mode.json", fmt.Appendf(nil, `{"dev":%t}`, dev), policy))
	if _, taken := routes.Handler(&http.Request{Method: http.MethodGet, URL: &url.URL{Path: "/"}}); taken == "" {
		routes.Handle("GET /{$}", front())
	}
}

// addSlash redirects to a page from its path without the last slash. The redirects of
// package http name a path from the root, which is wrong behind a proxy's prefix.
func addSlash(w http.ResponseWriter, r *http.Request) {
	target := url.URL{Path: path.Base(r.URL.Path) + "/", RawQuery: r.URL.RawQuery}
	w.Header().Set("Location", target.String())
	w.WriteHeader(http.StatusFound)
}

// front leads from the root to the console. No redirect could: a proxy sends both /game
// and /game/ here, and only the browser knows which it asked for.
func front() http.Handler {
	const script = `const to = new URL(location); to.pathname = to.pathname.replace(/\/?$/, "` + Path + `"); location.replace(to);`
	const page = `<!doctype html><html lang="en"><meta charset="utf-8"><title>roomd</title><link rel="icon" href="data:,">` +
		`<script>` + script + `</script><a href=".` + Path + `">The console</a></html>`
	sum := sha256.Sum256([]byte(script))
	return serve("front.html", []byte(page),
		"default-src 'none'; img-src data:; frame-ancestors 'none'; script-src 'sha256-"+base64.StdEncoding.EncodeToString(sum[:])+"'")
}

func serve(name string, content []byte, policy string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		header := w.Header()
		header.Set("Content-Type", types[path.Ext(name)])
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cache-Control", "no-cache")
		_, _ = w.Write(content)
	})
}
