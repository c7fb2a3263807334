// Package site serves a game's page from the folder that also holds the game.
//
// Since that folder has private files, only these are served:
//
//   - the pages at the top of the folder;
//   - styles, images, fonts, sound, video and models, by their extension;
//   - the scripts that those pages name, bundled;
//   - everything in the folder public, as if it were at the top.
//
// Nothing hidden is served but .well-known, nor anything in node_modules or a private folder,
// nor what a link points to outside the folder.
package site

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// Index is the file of the first page.
const Index = "index.html"

const (
	publicFolder = "public"
	javaScript   = "text/javascript; charset=utf-8"
	page         = "text/html; charset=utf-8"
)

// media gives the content type of each extension that is served.
var media = map[string]string{
	".html": page, ".css": "text/css; charset=utf-8",
	".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".gif": "image/gif", ".webp": "image/webp",
	".avif": "image/avif", ".svg": "image/svg+xml", ".ico": "image/x-icon",
	".woff": "font/woff", ".woff2": "font/woff2", ".ttf": "font/ttf", ".otf": "font/otf",
	".mp3": "audio/mpeg", ".ogg": "audio/ogg", ".wav": "audio/wav", ".m4a": "audio/mp4", ".mp4": "video/mp4", ".webm": "video/webm",
	".glb": "model/gltf-binary", ".gltf": "model/gltf+json",
}

// Options describe a site. Its paths are absolute.
type Options struct {
	Dir string
	// Game is a file that no script may import.
	Game string
	// Private lists folders in Dir from which nothing is served.
	Private []string
	// Served, if set, is told of each file that is served, and returns what to append to it if it is a page.
	Served func(file string) (markup string) `json:"-"`
}

// Site is an http.Handler. It has no scripts until Build is called.
type Site struct {
	options Options
	public  bool                              // it is in production
	whole   bool                              // every file that is not hidden is served
	scripts atomic.Pointer[map[string][]byte] // by the path of their URL
}

// New makes a site.
func New(options Options) *Site {
	options.Dir, options.Game = resolved(options.Dir), resolved(options.Game)
	s := &Site{options: options}
	s.scripts.Store(&map[string][]byte{})
	return s
}

func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

func (s *Site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name := path.Clean("/" + r.URL.Path)
	if strings.HasSuffix(r.URL.Path, "/") {
		name = path.Join(name, Index)
	}
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if w.Header().Set("Cache-Control", "no-store"); s.public {
		w.Header().Set("Cache-Control", "no-cache")
	}
	script, bundled := (*s.scripts.Load())[name]
	switch file := s.find(name); {
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		http.NotFound(w, r)
	case bundled:
		w.Header().Set("Content-Type", javaScript)
		w.Header().Set("ETag", fmt.Sprintf(`"%x-%x"`, crc32.ChecksumIEEE(script), len(script)))
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(script))
	case file != "":
		s.serveFile(w, r, file)
	case s.whole && !strings.HasSuffix(r.URL.Path, "/") && s.find(path.Join(name, Index)) != "":
		// It is relative, so that it holds behind a proxy's prefix.
		w.Header().Set("Location", (&url.URL{Path: path.Base(name) + "/", RawQuery: r.URL.RawQuery}).String())
		w.WriteHeader(http.StatusFound)
	case name == "/favicon.ico":
		w.WriteHeader(http.StatusNoContent) // browsers ask unbidden, and log a 404 as an error
	case s.public:
		http.NotFound(w, r)
	default:
		http.Error(w, fmt.Sprintf("%q is not served. Beside the game, only pages, the scripts that they name, styles and media are. "+
			"Put any other file in the folder %s.", name, publicFolder), http.StatusNotFound)
	}
}

// find returns the file that is served as it is at a URL's path, or "".
func (s *Site) find(name string) string {
	for _, candidate := range []string{name, "/" + publicFolder + name} {
		local, err := filepath.Localize(candidate[1:])
		if err != nil || isHidden(local) {
			continue
		}
		file := resolved(filepath.Join(s.options.Dir, local))
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && s.isPublic(file) {
			return file
		}
	}
	return ""
}

// isPublic takes a path with no links in it.
func (s *Site) isPublic(file string) bool {
	local, err := filepath.Rel(s.options.Dir, file)
	if err != nil || isHidden(local) {
		return false
	}
	for folder := filepath.Dir(file); len(folder) > len(s.options.Dir); folder = filepath.Dir(folder) {
		if slices.ContainsFunc(s.options.Private, func(private string) bool { return sameFile(private, folder) }) {
			return false
		}
	}
	// A page further down may be a report that quotes the game's source, such as one of test coverage.
	known := mediaType(file) != "" && (mediaType(file) != page || filepath.Dir(local) == ".")
	return s.whole || known || strings.HasPrefix(local, publicFolder+string(filepath.Separator)) && !sameFile(file, s.options.Game)
}

// isHidden also holds for a path that leaves its folder.
func isHidden(local string) bool {
	return slices.ContainsFunc(strings.Split(local, string(filepath.Separator)), func(step string) bool {
		return strings.HasPrefix(step, ".") && step != ".well-known" || strings.EqualFold(step, "node_modules")
	})
}

// sameFile does not compare names, which on some systems may differ in case.
func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

func mediaType(file string) string { return media[strings.ToLower(filepath.Ext(file))] }

func (s *Site) serveFile(w http.ResponseWriter, r *http.Request, name string) {
	file, err := os.Open(name)
	if err != nil {
		http.Error(w, "the file cannot be read", http.StatusInternalServerError)
		return
	}
	defer file.Close()
	var markup string
	if s.options.Served != nil {
		markup = s.options.Served(name)
	}
	if known := mediaType(name); known != "" {
		w.Header().Set("Content-Type", known)
	}
	if mediaType(name) == page {
		_, _ = io.Copy(w, io.MultiReader(asUTF8(file), strings.NewReader(markup)))
		return
	}
	if info, err := file.Stat(); err == nil {
		w.Header().Set("ETag", stamp(info))
	}
	http.ServeContent(w, r, name, time.Time{}, file)
}
