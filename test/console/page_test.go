//go:build tools

package console_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/roomd-dev/roomd/test/browser"
	"github.com/roomd-dev/roomd/test/cluster"
)

// markup would add an element, and fail a request, if it were ever parsed.
const markup = `<img id=planted src=planted.png>"&amp;`

// page adds to a browser's page what these tests ask again and again.
type page struct {
	*browser.Page
	t *testing.T
}

func open(t *testing.T, address string) page {
	t.Helper()
	p := page{browser.Open(t, address), t}
	p.Resize(1240, 780)
	return p
}

// text is that of all elements that match, at this moment.
func (p page) text(selector string) string {
	p.t.Helper()
	return browser.Eval[string](p.Page, fmt.Sprintf(`[...document.querySelectorAll(%q)].map((e) => e.innerText).join("\n")`, selector))
}

func (p page) count(selector string) int {
	p.t.Helper()
	return browser.Eval[int](p.Page, fmt.Sprintf(`document.querySelectorAll(%q).length`, selector))
}

func (p page) shows(selector, words string) {
	p.t.Helper()
	p.Wait(fmt.Sprintf("%s to show %q", selector, words), func() bool { return strings.Contains(p.text(selector), words) })
}

// number waits for text that matches a pattern, and returns the number in its group.
func (p page) number(selector, pattern string) int {
	p.t.Helper()
	var found []string
	p.Wait(selector+" to match "+pattern, func() bool {
		found = regexp.MustCompile(pattern).FindStringSubmatch(p.text(selector))
		return found != nil
	})
	n, err := strconv.Atoi(strings.ReplaceAll(found[1], ",", ""))
	if err != nil {
		p.t.Fatal(err)
	}
	return n
}

var timeLeft = regexp.MustCompile(`, ((?:\d+ (?:min|s) )+)left`)

func (p page) countsDown(selector string) {
	p.t.Helper()
	left := func() time.Duration {
		var found []string
		p.Wait(selector+" to count down", func() bool {
			found = timeLeft.FindStringSubmatch(p.text(selector))
			return found != nil
		})
		return cluster.Must(time.ParseDuration(strings.NewReplacer(" ", "", "min", "m").Replace(found[1])))(p.t)
	}
	first := left()
	p.Wait("the countdown to fall", func() bool { return left() < first })
}

func (p page) showsMarkupAsText(selector string) {
	p.t.Helper()
	p.shows(selector, markup)
	if p.count("#planted") > 0 {
		p.t.Fatalf("markup in %s became an element", selector)
	}
}

// press clicks a button once it can be used.
func (p page) press(within, action string) {
	p.t.Helper()
	selector := fmt.Sprintf(`%s [data-do=%q]:not([aria-disabled])`, within, action)
	p.Wait(selector, func() bool { return p.count(selector) > 0 })
	p.Click(selector)
}

// fill replaces the text of a field, as pasting does.
func (p page) fill(selector, text string) {
	p.t.Helper()
	p.Click(selector)
	browser.Eval[bool](p.Page, fmt.Sprintf(`document.activeElement.select(), document.execCommand("insertText", false, %q)`, text))
}

// tabTo presses Tab until an element has the focus.
func (p page) tabTo(selector string) {
	p.t.Helper()
	for range 50 {
		if p.Press("Tab"); p.count(selector+":focus") > 0 {
			return
		}
	}
	p.t.Fatalf("Tab never reaches %s", selector)
}

// expectError takes the console's errors once one has these words. Any without them fails the test.
func (p page) expectError(words string) {
	p.t.Helper()
	p.Wait("an error with "+words, func() bool {
		errors := p.Errors()
		for _, text := range errors {
			if !strings.Contains(text, words) {
				p.t.Errorf("console: %s", text)
			}
		}
		return len(errors) > 0
	})
}

func (p page) screenshotBothSchemes(name string) {
	p.t.Helper()
	for _, scheme := range []string{"dark", "light"} {
		p.Prefer(scheme)
		p.Screenshot(name + "-" + scheme)
	}
}

// goTo changes the part of the address after #, as the Back button may.
func (p page) goTo(hash string) {
	p.t.Helper()
	browser.Eval[string](p.Page, fmt.Sprintf("location.hash = %q", hash))
}

// inView reports whether an element is inside the window.
func (p page) inView(selector string) bool {
	p.t.Helper()
	return browser.Eval[bool](p.Page, fmt.Sprintf(
		`(({ top, bottom }) => top >= 0 && bottom <= innerHeight)(document.querySelector(%q).getBoundingClientRect())`, selector))
}

// ignoreOutageErrors ends the page, and takes the errors of requests that failed. Any other fails the test.
func (p page) ignoreOutageErrors() {
	p.t.Helper()
	p.Do(chromedp.Navigate("about:blank"))
	for _, text := range p.Errors() {
		if !strings.Contains(text, "Failed to load resource") && !strings.Contains(text, "WebSocket") {
			p.t.Errorf("console: %s", text)
		}
	}
}

// signIn opens a console, and pastes an operator's token.
func signIn(t *testing.T, address, token string) page {
	t.Helper()
	p := open(t, address)
	p.fill("#token", token)
	p.Press("Enter")
	p.shows("#masthead", "live")
	return p
}
