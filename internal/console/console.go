// Package console serves the web console, and in development the arena page.
//
// The pages are static and hold no secret: they call the API with the user's
// token. Their source is in web, where `npm run build` writes static/*.js.
package console

import (
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path"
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
		routes.Handle("GET "+route, serve(name, content))
	}
	routes.Handle("GET "+Path+"mode.json", serve("mode.json", fmt.Appendf(nil, `{"dev":%t}`, dev)))
	routes.Handle("GET /{$}", http.RedirectHandler(Path, http.StatusFound))
}

func serve(name string, content []byte) http.Handler {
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
