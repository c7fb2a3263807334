//go:build tools

package browser_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/test/browser"
)

func TestKeysReachThePageAndItsErrorsAreSeen(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" {
			http.NotFound(w, r)
			return
		}
		_, _ = io.WriteString(w, `<!doctype html><link rel="icon" href="data:,"><img src="gone.png">
			<input><button onclick="throw Error('typed ' + document.querySelector('input').value)">Go</button>`)
	}))
	t.Cleanup(server.Close)

	page := browser.Open(t, server.URL)
	page.Click("input")
	page.Press("KeyA", "Space", "KeyB", "Tab", "Enter")
	var errors string
	page.Wait("the exception and the failed request", func() bool {
		errors += strings.Join(page.Errors(), "\n")
		return strings.Contains(errors, "typed a b") && strings.Contains(errors, "gone.png")
	})
}
