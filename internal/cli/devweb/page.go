package devweb

import (
	"context"
	_ "embed" // for the page's script
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/evanw/esbuild/pkg/api"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/cli/site"
	"github.com/roomd-dev/roomd/internal/cli/watch"
)

// maxTabs bounds the tabs that wait for a change. Further ones keep asking.
const maxTabs = 256

//go:embed reload.ts
var reloadScript string

// livePage serves a game's page, and reloads its tabs whenever its files are saved.
type livePage struct {
	site    *site.Site
	watcher *watch.Watcher
	errors  io.Writer
	tabs    chan struct{} // holds one for each

	mu        sync.Mutex
	changedAt time.Time
	changed   chan struct{} // closed and replaced at each change
}

func mountPage(routes *http.ServeMux, game, dataDir string, errors io.Writer) (stop func()) {
	p := &livePage{
		watcher: watch.New(watch.Options{}), errors: errors,
		tabs: make(chan struct{}, maxTabs), changed: make(chan struct{}),
	}
	p.site = site.New(site.Options{Dir: filepath.Dir(game), Game: game, Private: []string{dataDir}, Served: p.noteServed})
	ctx, cancel := context.WithCancel(context.Background())
	script := api.Transform(reloadScript, api.TransformOptions{Loader: api.LoaderTS}).Code
	routes.Handle("/", p.site)
	routes.HandleFunc("GET /dev/reload", func(w http.ResponseWriter, r *http.Request) { p.awaitChange(ctx, w, r) })
	routes.HandleFunc("GET /dev/reload.js", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
		_, _ = w.Write(script)
	})
	sources, err := p.site.Build()
	var running sync.WaitGroup
	running.Go(func() { p.rebuild(ctx, sources, err) })
	return func() {
		cancel()
		running.Wait()
	}
}

func (p *livePage) noteServed(file string) (markup string) {
	p.watcher.Add(file)
	return fmt.Sprintf("\n<script type=\"module\" src=\"/dev/reload.js?since=%d\"></script>\n", time.Now().UnixMicro())
}

// rebuild goes on from the outcome of a first build, until ctx ends.
func (p *livePage) rebuild(ctx context.Context, sources []string, err error) {
	for printed := ""; ; {
		if err != nil && err.Error() != printed {
			printed = err.Error()
			_, _ = fmt.Fprintf(p.errors, "%s\nthe page is not reloaded until a save fixes that\n", printed)
		}
		if p.watcher.AfterBuild(ctx, sources, err) != nil {
			printed = ""
		}
		if ctx.Err() != nil {
			return
		}
		if sources, err = p.site.Build(); err == nil {
			p.mu.Lock()
			close(p.changed)
			p.changedAt, p.changed = time.Now(), make(chan struct{})
			p.mu.Unlock()
		}
	}
}

// awaitChange sends a message once the files are newer than a tab's. It uses a
// WebSocket because a browser gives all of a site's tabs only six other connections.
func (p *livePage) awaitChange(ctx context.Context, w http.ResponseWriter, r *http.Request) {
	select {
	case p.tabs <- struct{}{}:
		defer func() { <-p.tabs }()
	default:
		http.Error(w, fmt.Sprintf("%d tabs are open, which is the limit", maxTabs), http.StatusServiceUnavailable)
		return
	}
	socket, err := websocket.Accept(w, r, nil)
	if err != nil {
		return // it has answered
	}
	defer func() { _ = socket.CloseNow() }()
	secure.MarkAuthenticated(r.Context()) // or the router would soon close it
	ctx = socket.CloseRead(ctx)
	since, _ := strconv.ParseInt(r.URL.Query().Get("since"), 10, 64)
	p.mu.Lock()
	stale, changed := p.changedAt.After(time.UnixMicro(since)), p.changed
	p.mu.Unlock()
	if !stale {
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
	if socket.Write(ctx, websocket.MessageText, []byte("reload")) == nil {
		_ = socket.Close(websocket.StatusNormalClosure, "")
	}
}
