package devweb

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
)

func TestATabIsToldOfASaveEvenIfItConnectsLate(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir, routes := t.TempDir(), http.NewServeMux()
	save := func(name, text string) { check(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)) }
	save("index.html", `<script src="client.ts"></script>`)
	save("client.ts", `import "./later.ts";`)
	defer mountPage(routes, filepath.Join(dir, "game.ts"), filepath.Join(dir, ".roomd"), io.Discard)()
	server := httptest.NewServer(routes)
	defer server.Close()
	get := func(path string) string {
		w := httptest.NewRecorder()
		routes.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
		return w.Body.String()
	}
	load := func() (query string) { return regexp.MustCompile(`\?since=\d+`).FindString(get("/")) }
	awaitReload := func(query string) {
		t.Helper()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		socket, _, err := websocket.Dial(ctx, server.URL+"/dev/reload"+query, nil) //nolint:bodyclose // Dial has closed it
		check(err)
		defer func() { _ = socket.CloseNow() }()
		_, _, err = socket.Read(ctx)
		check(err)
	}

	tab := load()
	save("later.ts", `console.log("found");`)
	awaitReload(tab)
	awaitReload(tab)
	if script := get("/client.ts"); !strings.Contains(script, `"found"`) {
		t.Errorf("the script is %q", script)
	}

	save("style.css", "old")
	tab = load()
	get("/style.css")
	save("style.css", "newer")
	awaitReload(tab)
}
