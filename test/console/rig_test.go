// Package console_test checks the web console, the arena page and the routes of `roomd dev` against real processes.
package console_test

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/test/cluster"
)

func TestMain(m *testing.M) {
	cluster.Parallel(4)
	m.Run()
}

// site is the HTTP server of a process that the test started.
type site struct {
	t    *testing.T
	addr string
}

func startDev(t *testing.T, flags ...string) (*cluster.Dev, site) {
	t.Helper()
	d := cluster.NewDev(t, cluster.DevOptions{Flags: flags})
	return d, site{t, cluster.Must(d.File())(t).Routers[0].HTTP}
}

func (s site) url(path string) string { return "http://" + s.addr + path }

type answer struct {
	status int
	header http.Header
	body   string
}

// send makes a request such as "GET /", with headers as pairs of name and value.
func (s site) send(request, body string, headers ...string) answer {
	s.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	req := cluster.Must(http.NewRequestWithContext(s.t.Context(), method, s.url(path), strings.NewReader(body)))(s.t)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	cluster.Check(s.t, err)
	defer resp.Body.Close()
	return answer{resp.StatusCode, resp.Header, string(cluster.Must(io.ReadAll(resp.Body))(s.t))}
}

// expect is send for an answer with this status, which holds these words.
func (s site) expect(status int, words, request, body string, headers ...string) answer {
	s.t.Helper()
	got := s.send(request, body, headers...)
	if got.status != status || !strings.Contains(got.body, words) {
		s.t.Errorf("%s %.80s %.60q: got %d %.200q, want %d with %q", request, body, headers, got.status, got.body, status, words)
	}
	return got
}

func (a answer) field(t *testing.T, name string) string {
	t.Helper()
	var fields map[string]string
	cluster.Check(t, json.Unmarshal([]byte(a.body), &fields))
	return fields[name]
}

func bearer(token string) []string { return []string{"Authorization", "Bearer " + token} }

// printedLink is the link that `roomd dev` prints when it starts.
func printedLink(t *testing.T, d *cluster.Dev) (link string) {
	t.Helper()
	cluster.Await(t, func() error {
		if link = regexp.MustCompile(`http://\S+#code=\w+\n`).FindString(d.Log()); link == "" {
			return errors.New("roomd dev has printed no link")
		}
		return nil
	})
	return strings.TrimSpace(link)
}

func freshLink(t *testing.T, d *cluster.Dev) string {
	t.Helper()
	return strings.TrimSpace(cluster.Must(d.Run(t.Context(), "console"))(t))
}
