// Command duel serves a page on which two peers play over a simulated network.
//
// It needs only Go: it builds the page's WebAssembly when it starts, so run it
// from inside the repository.
package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const pagePackage = "github.com/roomd-dev/roomd/examples/duel/page"

//go:embed web
var web embed.FS

func main() {
	port := flag.Int("port", 0, "the `port` on 127.0.0.1; 0 picks a free one")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, *port, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "duel:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, port int, out io.Writer) error {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return fmt.Errorf("%w: choose another with -port", err)
	}
	defer listener.Close()
	handler, err := site(ctx)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	fmt.Fprintf(out, "Play at http://%s/\n", listener.Addr())
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// site builds the page, and serves it from memory.
func site(ctx context.Context) (http.Handler, error) {
	wasm, err := buildPage(ctx)
	if err != nil {
		return nil, fmt.Errorf("build the page (run this from inside the repository): %w", err)
	}
	// The loader must come from the same release of Go as the WebAssembly.
	root, err := goTool(ctx, "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	loader, err := os.ReadFile(filepath.Join(root, "lib", "wasm", "wasm_exec.js"))
	if err != nil {
		return nil, fmt.Errorf("read Go's WebAssembly loader: %w", err)
	}
	static, err := fs.Sub(web, "web")
	if err != nil {
		return nil, err
	}
	policy, err := contentPolicy(static)
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(static))
	for name, content := range map[string][]byte{"duel.wasm": wasm, "wasm_exec.js": loader} {
		mux.HandleFunc("GET /"+name, func(w http.ResponseWriter, r *http.Request) {
			http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
		})
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	}), nil
}

// contentPolicy allows the page's one inline script by its hash, and no other.
func contentPolicy(static fs.FS) (string, error) {
	page, err := fs.ReadFile(static, "index.html")
	if err != nil {
		return "", err
	}
	// A browser hashes the script after it has turned CRLF into LF.
	_, script, _ := strings.Cut(strings.ReplaceAll(string(page), "\r\n", "\n"), `<script type="module">`)
	script, _, found := strings.Cut(script, "</script>")
	if !found {
		return "", errors.New("index.html has no module script")
	}
	hash := sha256.Sum256([]byte(script))
	return fmt.Sprintf("default-src 'self'; script-src 'self' 'sha256-%s' 'wasm-unsafe-eval'", base64.StdEncoding.EncodeToString(hash[:])), nil
}

func buildPage(ctx context.Context) ([]byte, error) {
	folder, err := os.MkdirTemp("", "duel")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	file := filepath.Join(folder, "duel.wasm")
	if _, err := goTool(ctx, "build", "-buildvcs=false", "-o", file, pagePackage); err != nil {
		return nil, err
	}
	return os.ReadFile(file)
}

// goTool runs the go command with WebAssembly as its target, and returns what it prints.
func goTool(ctx context.Context, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Env = append(os.Environ(), "GOOS=js", "GOARCH=wasm", "CGO_ENABLED=0")
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", args[0], err, strings.TrimSpace(stderr.String()))
	}
	return strings.TrimSpace(string(out)), nil
}
