//go:build tools

// Package browser drives a page on loopback in headless Chromium.
//
// It runs the program that ROOMD_CHROMIUM names, or else chromium from PATH.
// The browser can look up no other host. An error on the page's console, which
// includes a failed request, fails the test.
package browser

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
)

// timeout bounds each action and each wait.
const timeout = time.Minute

// Page is one tab in a browser of its own. A method that fails ends the test.
type Page struct {
	t   testing.TB
	ctx context.Context

	mu     sync.Mutex
	errors []string
}

// Open starts a browser and loads a loopback address. The browser ends with the test.
func Open(t testing.TB, address string) *Page {
	t.Helper()
	u, err := url.Parse(address)
	if err != nil || u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback() {
		t.Fatalf("open %q: not an address on loopback", address)
	}
	return open(t, address, "")
}

// OpenTLS is Open for an https address, whose name it takes to mean loopback.
// It trusts a certificate only if the server sends this issuer with it.
func OpenTLS(t testing.TB, address string, issuer *x509.Certificate) *Page {
	t.Helper()
	u, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	key := sha256.Sum256(issuer.RawSubjectPublicKeyInfo)
	return open(t, address, "MAP "+u.Hostname()+" 127.0.0.1, ", chromedp.Flag("ignore-certificate-errors-spki-list", base64.StdEncoding.EncodeToString(key[:])))
}

func open(t testing.TB, address, names string, more ...chromedp.ExecAllocatorOption) *Page {
	t.Helper()
	program, err := exec.LookPath(cmp.Or(os.Getenv("ROOMD_CHROMIUM"), "chromium"))
	if err != nil {
		t.Fatalf("find Chromium: %v: install it, or set ROOMD_CHROMIUM", err)
	}
	// chromedp adds an empty profile, and --no-sandbox only for root.
	allocator, stopBrowser := chromedp.NewExecAllocator(context.Background(), append(slices.Concat(chromedp.DefaultExecAllocatorOptions[:], more),
		chromedp.ExecPath(program),
		chromedp.StartTimeout(timeout),
		chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", names+"MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1, EXCLUDE ::1"),
	)...)
	ctx, closeTab := chromedp.NewContext(allocator)
	p := &Page{t: t, ctx: ctx}
	messages := chromedp.Console(ctx)
	var reading sync.WaitGroup
	reading.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			p.note(message)
		}
	})
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		reading.Wait()
		for _, text := range p.Errors() {
			t.Errorf("console: %s", text)
		}
	})
	p.Resize(1100, 800)
	p.Do(chromedp.Navigate(address))
	return p
}

func (p *Page) note(message chromedp.ConsoleMessage) {
	if message.Type == chromedp.ConsoleError || message.Type == chromedp.ConsoleException {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.errors = append(p.errors, strings.TrimSpace(message.Text+" "+message.URL))
	}
}

// Errors takes the console's errors so far, which then do not fail the test.
func (p *Page) Errors() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	taken := p.errors
	p.errors = nil
	return taken
}

func run[T any](p *Page, what string, action chromedp.Action[T]) T {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, timeout)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		p.t.Fatalf("%s: %v", what, err)
	}
	return result
}

// Do runs any of chromedp's actions.
func (p *Page) Do(actions ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	run(p, "act on the page", chromedp.Steps(actions...))
}

// Eval returns the value of a JavaScript expression.
func Eval[T any](p *Page, expression string) T {
	p.t.Helper()
	return run(p, "evaluate "+expression, chromedp.Evaluate[T](expression))
}

// Wait returns once a condition holds. If it never does, the failure shows the page's text.
func (p *Page) Wait(what string, condition func() bool) {
	p.t.Helper()
	poll := time.NewTicker(20 * time.Millisecond)
	defer poll.Stop()
	for deadline := time.Now().Add(timeout); !condition(); <-poll.C {
		if time.Now().After(deadline) {
			p.t.Fatalf("waited %v for %s; the page says:\n%s", timeout, what, Eval[string](p, "document.body.innerText"))
		}
	}
}

// Text returns the text of the first element that matches a CSS selector, once there is one.
func (p *Page) Text(selector string) string {
	p.t.Helper()
	return run(p, "read "+selector, chromedp.TextContent(chromedp.CSS(selector)))
}

// TextAcrossLoads returns all of the page's text, or "" while it is being replaced by another document.
func (p *Page) TextAcrossLoads() string {
	ctx, cancel := context.WithTimeout(p.ctx, timeout)
	defer cancel()
	text, _ := chromedp.Run(ctx, chromedp.Evaluate[string]("document.body.innerText"))
	return text
}

// Click clicks the middle of an element, once it is visible.
func (p *Page) Click(selector string) {
	p.t.Helper()
	run(p, "click "+selector, chromedp.Click(chromedp.CSS(selector)))
}

// Follow clicks a link to another document, and returns once that has loaded.
// After a mere Click, Chromium fails any evaluation that the change of document interrupts.
func (p *Page) Follow(selector string) {
	p.t.Helper()
	run(p, "follow "+selector, chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.RunResponse(ctx, chromedp.Click(chromedp.CSS(selector)))
		return err
	}))
}

// Chromium acts on a key by its Windows code. That of a letter is its capital.
var keyCodes = map[string]int64{
	"Tab": 9, "Enter": 13, "Escape": 27, "Space": 32, "End": 35, "Home": 36,
	"ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40,
}

// Hold keeps a key down until release is called. Name it by its KeyboardEvent.code: KeyW, ArrowUp.
func (p *Page) Hold(code string) (release func()) {
	p.t.Helper()
	event := input.DispatchKeyEventParams{Code: code, Key: code, WindowsVirtualKeyCode: keyCodes[code]}
	switch letter, ok := strings.CutPrefix(code, "Key"); {
	case ok && len(letter) == 1:
		event.Key, event.Text, event.WindowsVirtualKeyCode = strings.ToLower(letter), strings.ToLower(letter), int64(letter[0])
	case code == "Space":
		event.Key, event.Text = " ", " "
	case code == "Enter":
		event.Text = "\r"
	case event.WindowsVirtualKeyCode == 0:
		p.t.Fatalf("press %s: unknown key: add it to keyCodes", code)
	}
	send := func(kind input.DispatchKeyEventType) {
		event.Type = kind
		p.Do(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
			_, err := chromedp.Call(ctx, input.DispatchKeyEvent, event)
			return err
		}))
	}
	send(input.DispatchKeyEventTypeKeyDown)
	return func() { send(input.DispatchKeyEventTypeKeyUp) }
}

// Press presses and releases each key in turn.
func (p *Page) Press(codes ...string) {
	p.t.Helper()
	for _, code := range codes {
		p.Hold(code)()
	}
}

// Resize sets the size of the viewport, in CSS pixels.
func (p *Page) Resize(width, height int64) {
	p.t.Helper()
	p.Do(chromedp.EmulateViewport(width, height))
}

// Prefer sets the colour scheme that the user prefers: light or dark.
func (p *Page) Prefer(scheme string) {
	p.t.Helper()
	p.Do(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
		return err
	}))
}

// Screenshot writes the whole page to NAME.png among the test's artifacts,
// which go test -artifacts keeps.
func (p *Page) Screenshot(name string) {
	p.t.Helper()
	png := run(p, "take a screenshot", chromedp.FullScreenshot(100))
	if err := os.WriteFile(filepath.Join(p.t.ArtifactDir(), name+".png"), png, 0o644); err != nil {
		p.t.Fatal(err)
	}
}
