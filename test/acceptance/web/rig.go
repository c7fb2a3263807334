package web

import (
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// shared has one router. Tests keep apart by rooms of their own.
var shared *cluster.Cluster

func (suite) SetUp(t *testing.T) {
	router := cluster.Spec{Flags: []string{"--origins=https://game.example,https://*.cdn.example/"}}
	shared = cluster.New(t, cluster.Options{Routers: 1, Hosts: 1, Router: router, Host: probe.Host(t)})
}

// tree is a JSON value, as a program with no knowledge of protobuf has it.
type tree struct{ value any }

func parse(t *testing.T, data []byte) (parsed tree) {
	t.Helper()
	if err := json.Unmarshal(data, &parsed.value); err != nil {
		t.Fatalf("%v: %.200s", err, data)
	}
	return parsed
}

// at returns as JSON what lies at a path such as "rooms.0.id", or "null".
func (t tree) at(path string) string {
	value := t.value
	for step := range strings.SplitSeq(path, ".") {
		list, _ := value.([]any)
		object, _ := value.(map[string]any)
		if i, err := strconv.Atoi(step); err == nil && i < len(list) {
			value = list[i]
		} else {
			value = object[step]
		}
	}
	text, _ := json.Marshal(value)
	return string(text)
}

func (t tree) text(path string) string { return strings.Trim(t.at(path), `"`) }

func (t tree) has(path string) bool { return t.at(path) != "null" }

func (t tree) expect(test *testing.T, path, want string) {
	test.Helper()
	if got := t.at(path); got != want {
		test.Errorf("%s is %s, want %s, in %v", path, got, want, t.value)
	}
}

func (t tree) refuses(test *testing.T, code, words string) {
	test.Helper()
	if t.text("error.code") != code || !strings.Contains(t.at("error.message"), words) {
		test.Errorf("got %v, want the error %s with %q", t.value, code, words)
	}
}

type answer struct {
	tree
	status int
	header http.Header
}

// request makes a call such as "GET /v1/rooms". Headers come in pairs.
func request(t *testing.T, c *cluster.Cluster, token, route, body string, headers ...string) answer {
	t.Helper()
	method, path, _ := strings.Cut(route, " ")
	req := cluster.Must(http.NewRequestWithContext(probe.Context(t), method, "http://"+c.Routers[0].HTTP+path, strings.NewReader(body)))(t)
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := http.DefaultClient.Do(req)
	cluster.Check(t, err)
	defer resp.Body.Close()
	got := answer{status: resp.StatusCode, header: resp.Header}
	if data := cluster.Must(io.ReadAll(resp.Body))(t); len(data) > 0 {
		got.tree = parse(t, data)
	}
	return got
}

// call is an operator's request, which must succeed.
func call(t *testing.T, c *cluster.Cluster, route, body string) tree {
	t.Helper()
	got := request(t, c, c.AdminToken, route, body)
	if got.status != http.StatusOK || got.header.Get("Content-Type") != "application/json" {
		t.Fatalf("%s: got %+v", route, got)
	}
	return got.tree
}

func createRoom(t *testing.T, c *cluster.Cluster) string {
	t.Helper()
	return call(t, c, "POST /v1/rooms", `{"type":"tally","requestId":"`+rand.Text()+`"}`).text("room.id")
}
