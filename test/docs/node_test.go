//go:build tools

package docs_test

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

var curlCall = regexp.MustCompile(`curl .* http://127\.0\.0\.1:7480(/\S+) \\\n *-d '([^']*)'`)

func TestTheSocketPlaysInTheRoomThatCurlMakes(t *testing.T) {
	const name, shownAddr = "docs/protocol.md", "127.0.0.1:7480"
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1})
	ctx, addr := probe.Context(t), c.Routers[0].HTTP

	call, scripts := curlCall.FindStringSubmatch(read(t, "docs/backends.md")), blocksOf(t, name, "js")
	if call == nil || len(scripts) != 1 || !strings.Contains(scripts[0].text, shownAddr) {
		t.Fatalf("docs/backends.md should have a call of curl, and %s one script, both for %s", name, shownAddr)
	}
	req := cluster.Must(http.NewRequestWithContext(ctx, http.MethodPost, "http://"+addr+call[1], strings.NewReader(call[2])))(t)
	req.Header.Set("Authorization", "Bearer "+cluster.Must(c.Token(auth.Claims{Scope: auth.Backend, Subject: "reader"}))(t))
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded") // as curl -d does
	resp, err := http.DefaultClient.Do(req)
	cluster.Check(t, err)
	defer resp.Body.Close()
	if body, _ := io.ReadAll(resp.Body); resp.StatusCode != http.StatusOK {
		t.Fatalf("the call of curl got %s: %s", resp.Status, body)
	}

	// The last line lets Node exit once the script has had its answer.
	script := fmt.Sprintf("const token = %q;\n", cluster.Must(c.PlayerToken("ann"))(t)) +
		strings.ReplaceAll(scripts[0].text, shownAddr, addr) +
		`socket.addEventListener("message", ({ data }) => JSON.parse(data).result && socket.close());`
	node := exec.CommandContext(ctx, "node", "--input-type=module")
	node.Stdin = strings.NewReader(script)
	out, err := node.CombinedOutput()
	if printed := strings.TrimSpace(string(out)); err != nil || printed == "" || !strings.Contains(scripts[0].text, "// "+printed+"\n") {
		t.Errorf("the script ended with %v and printed %q, want what its comment shows", err, out)
	}
}
