package site

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// checkEvery is how often, at most, a request makes a published site look for changed sources.
const checkEvery = time.Second

// published is a site in production.
type published struct {
	options Options
	errors  io.Writer
	whole   bool // the first folder held only a site
	site    atomic.Pointer[Site]

	mu      sync.Mutex
	checked time.Time
	sources map[string]string // the stamp of each file that the scripts were built from
	failure string            // of the last build, or ""
}

// Publish serves a site to the public. Its scripts are minified, come without their source,
// and are bundled again when a request finds that source changed. A failure to bundle goes to errors.
//
// A folder that shows no sign of holding private files, such as a bundler's output, is served whole.
// If a link leads to the folder, the site follows it to the next.
func Publish(options Options, errors io.Writer) http.Handler {
	p := &published{options: options, errors: errors, whole: New(options).holdsOnlySite()}
	p.refresh()
	return p
}

var typeScript = []string{".ts", ".mts", ".tsx"}

func isTypeScript(name string) bool {
	return slices.Contains(typeScript, strings.ToLower(filepath.Ext(name)))
}

func (s *Site) holdsOnlySite() bool {
	for _, private := range append([]string{s.options.Game}, s.options.Private...) {
		if local, err := filepath.Rel(s.options.Dir, resolved(private)); private != "" && err == nil && filepath.IsLocal(local) {
			return false
		}
	}
	entries, err := os.ReadDir(s.options.Dir)
	return err == nil && !slices.ContainsFunc(s.scriptsOf(s.pages()), isTypeScript) && !slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		name := strings.ToLower(entry.Name())
		return name == "package.json" || name == "go.mod" || filepath.Ext(name) == ".go" || isTypeScript(name)
	})
}

func (p *published) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if p.mu.TryLock() { // other requests get what there is
		p.refresh()
		p.mu.Unlock()
	}
	p.site.Load().ServeHTTP(w, r)
}

func (p *published) refresh() {
	if time.Since(p.checked) < checkEvery {
		return
	}
	defer func() { p.checked = time.Now() }()
	site := p.site.Load()
	if dir := resolved(p.options.Dir); site == nil || dir != site.options.Dir && exists(filepath.Join(dir, Index)) {
		next := New(p.options)
		next.public, next.whole = true, p.whole && next.holdsOnlySite()
		if site != nil {
			next.scripts.Store(site.scripts.Load()) // in case one fails to build
		}
		site, p.sources = next, nil
		defer p.site.Store(next)
	}
	before := stamps(append(slices.Collect(maps.Keys(p.sources)), site.pages()...))
	if maps.Equal(before, p.sources) {
		return
	}
	files, err := site.Build()
	defer debug.FreeOSMemory()
	// An error hides the files that the faulty one imports, so earlier ones stay. So do their stamps, in case of a change during the build.
	p.sources = stamps(files)
	maps.Copy(p.sources, before)
	if err == nil {
		p.failure = ""
	} else if err.Error() != p.failure {
		p.failure = err.Error()
		_, _ = fmt.Fprintf(p.errors, "%s\nthe site keeps its last good scripts until its source is fixed\n", p.failure)
	}
}

func exists(file string) bool {
	_, err := os.Stat(file)
	return err == nil
}

func stamps(files []string) map[string]string {
	stamps := map[string]string{}
	for _, file := range files {
		if info, err := os.Stat(file); err == nil {
			stamps[file] = stamp(info)
		} else {
			stamps[file] = ""
		}
	}
	return stamps
}

// stamp changes when a file does, and serves as its ETag.
func stamp(info os.FileInfo) string {
	return fmt.Sprintf(`"%x-%x"`, info.ModTime().UnixNano(), info.Size())
}
