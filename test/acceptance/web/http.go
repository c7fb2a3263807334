package web

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (suite) TestARoomsLifeInPlainJSON(t *testing.T) {
	t.Parallel()
	mark := rand.Text()
	cluster.Check(t, shared.Apply(t.Context(), probe.Type("paying")))
	body := fmt.Sprintf(`{"type":"paying","params":{"big":9007199254740993},"request_id":%q,"properties":{"mark":%[1]q}}`, mark)
	created := call(t, shared, "POST /v1/rooms", body)
	created.expect(t, "room.phase", `"running"`)
	created.expect(t, "room.epoch", "1")
	call(t, shared, "POST /v1/rooms", "\ufeff"+body).expect(t, "room.id", created.at("room.id"))
	room := "/v1/rooms/" + created.text("room.id")

	listed := call(t, shared, "GET /v1/rooms?type=paying&properties[mark]="+mark, "")
	listed.expect(t, "rooms.0.id", created.at("room.id"))
	listed.expect(t, "rooms.1", "null")

	for range 2 {
		call(t, shared, "POST "+room+"/commands", `{"requestId":"once","name":"Pay","body":{}}`).expect(t, "answer.N", "1")
	}
	call(t, shared, "GET "+room+"/snapshot", "").expect(t, "snapshot.params", `{"big":"9007199254740993"}`)
	call(t, shared, "POST "+room+"/close", "").expect(t, "room.ending.reason", `"requested"`)
	call(t, shared, "GET "+room, "").expect(t, "room.phase", `"closed"`)
}

func (suite) TestAnOperatorsCalls(t *testing.T) {
	t.Parallel()
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1})
	call(t, c, "POST /v1/types", `{"types":[{"name":"quick","game":"tally","tickRate":10,"capacity":2,"snapshotInterval":0.5,"grace":30,
		"emptyTimeout":60,"onGraceEnd":"release_seat","onDrain":"transfer","onLoss":"replace"}]}`)
	if types := call(t, c, "GET /v1/types", "").at("types"); !strings.Contains(types, `"snapshotInterval":0.5`) {
		t.Errorf("the type is not listed: %s", types)
	}
	token := call(t, c, "POST /v1/tokens", `{"scope":"player","subject":"ann","types":["quick"],"create":true,"ttl":60}`).text("token")
	request(t, c, token, "POST /v1/rooms", `{"type":"quick","requestId":"1"}`).expect(t, "room.type", `"quick"`)

	becomes := func(state string) {
		cluster.Await(t, func() error {
			if got := call(t, c, "GET /v1/hosts", "").text("hosts.0.state"); got != state {
				return fmt.Errorf("the host is %s, want %s", got, state)
			}
			return nil
		})
	}
	call(t, c, "POST /v1/hosts/host-1/drain", `{"deadline":600}`)
	becomes("draining")
	call(t, c, "DELETE /v1/hosts/host-1/drain", "")
	becomes("ready")
}

func (suite) TestErrorsNameTheirCause(t *testing.T) {
	t.Parallel()
	admin, player := shared.AdminToken, cluster.Must(shared.PlayerToken("ann"))(t)
	expired := cluster.Must(shared.Token(auth.Claims{Scope: auth.Operator, Subject: "old", Expires: time.Now().Add(-time.Hour)}))(t)
	for name, c := range map[string]struct {
		token, route, body string
		status             int
		code, words        string
	}{
		"no token":        {"", "GET /v1/rooms", "", 401, "bad_token", "token"},
		"a bad token":     {"x.y.z", "GET /v1/rooms", "", 401, "bad_token", "token"},
		"an old token":    {expired, "GET /v1/rooms", "", 401, "token_expired", "expired"},
		"a wrong scope":   {player, "GET /v1/hosts", "", 403, "forbidden", "operator"},
		"no such room":    {admin, "GET /v1/rooms/nope", "", 404, "not_found", "nope"},
		"no such type":    {admin, "POST /v1/rooms", `{"type":"nope","requestId":"1"}`, 404, "unknown_type", "nope"},
		"no such route":   {admin, "GET /v1/nope", "", 404, "not_found", "no route GET"},
		"a wrong method":  {admin, "PUT /v1/rooms", "", 404, "not_found", "no route PUT"},
		"not JSON":        {admin, "POST /v1/rooms", `{"type":`, 400, "invalid", ""},
		"a misspelt key":  {admin, "POST /v1/rooms", `{"typo":"tally"}`, 400, "invalid", "typo"},
		"a wrong kind":    {admin, "POST /v1/rooms", `{"type":7}`, 400, "invalid", "type"},
		"a misspelt term": {admin, "GET /v1/rooms?typo=tally", "", 400, "invalid", "typo"},
		"a POST's query":  {admin, "POST /v1/hosts/nope/drain?dryRun=true", "", 400, "invalid", "JSON body"},
		"an id with a /":  {admin, "GET /v1/rooms/a%2Fsnapshot", "", 404, "not_found", "a/snapshot"},
		"an id with a %":  {admin, "GET /v1/rooms/a%2541", "", 404, "not_found", "a%41"},
		"not a number":    {admin, "GET /v1/rooms?pageSize=many", "", 400, "invalid", "many"},
		"not UTF-8":       {admin, "GET /v1/rooms?type=%ff", "", 400, "invalid", "UTF-8"},
		"too large":       {admin, "POST /v1/rooms", strings.Repeat(" ", limits.Request+1), 400, "invalid", "1048576 bytes"},
	} {
		t.Run(name, func(t *testing.T) {
			got := request(t, shared, c.token, c.route, c.body)
			got.refuses(t, c.code, c.words)
			if got.status != c.status {
				t.Errorf("status %d, want %d", got.status, c.status)
			}
		})
	}
}

func (suite) TestATokenCountsOnlyInItsHeader(t *testing.T) {
	t.Parallel()
	token := shared.AdminToken
	for _, name := range []string{"token", "access_token", "authorization"} {
		for _, path := range []string{"/v1/rooms", "/v1/hosts"} {
			got := request(t, shared, "", "GET "+path+"?"+name+"="+token, "")
			if !got.has("error") || strings.Contains(got.at("error"), token) {
				t.Errorf("%s?%s: got %+v, want a refusal that does not repeat the token", path, name, got)
			}
		}
	}
	request(t, shared, "", "GET /v1/hosts", "", "Cookie", "token="+token, "Grpc-Metadata-Authorization", "Bearer "+token).refuses(t, "bad_token", "")
}

func (suite) TestOnlyAllowedOriginsGetIn(t *testing.T) {
	t.Parallel()
	for origin, allowed := range map[string]bool{
		"http://" + shared.Routers[0].HTTP:   true,
		"https://game.example":               true,
		"https://EU.cdn.example":             true,
		"http://game.example":                false,
		"https://game.example:8443":          false,
		"https://game.example.other.example": false,
		"https://notcdn.example":             false,
		"null":                               false,
	} {
		preflight := request(t, shared, "", "OPTIONS /v1/rooms", "", "Origin", origin)
		listing := request(t, shared, shared.AdminToken, "GET /v1/rooms", "", "Origin", origin)
		for _, got := range []answer{preflight, listing} {
			if granted := got.header.Get("Access-Control-Allow-Origin"); (granted == origin) != allowed || (got.status == http.StatusForbidden) == allowed {
				t.Errorf("%s: status %d, and %q is granted", origin, got.status, granted)
			}
		}
		if allowed && !strings.Contains(preflight.header.Get("Access-Control-Allow-Headers"), "Authorization") {
			t.Errorf("%s may not send a token: %v", origin, preflight.header)
		}
		if _, err := tryDial(t, shared, "", jsonFrames, origin); (err == nil) != allowed {
			t.Errorf("a socket from %s: %v", origin, err)
		}
	}
}

func (suite) TestEveryRouteOfTheOpenAPIFileIsServed(t *testing.T) {
	t.Parallel()
	document := request(t, shared, "", "GET /v1/openapi.json", "")
	paths, _ := document.value.(map[string]any)["paths"].(map[string]any)
	if len(paths) == 0 {
		t.Fatalf("no paths in %v", document.value)
	}
	for path, methods := range paths {
		for method, operation := range methods.(map[string]any) {
			route := strings.ToUpper(method) + " " + regexp.MustCompile(`\{\w+\}`).ReplaceAllString(path, "x")
			want := http.StatusUnauthorized
			if security, own := operation.(map[string]any)["security"].([]any); own && len(security) == 0 {
				want = http.StatusForbidden // it needs no token, and this router takes no guests
			}
			if got := request(t, shared, "", route, ""); got.status != want {
				t.Errorf("%s with no token: got %+v", route, got)
			}
		}
	}
	for _, ref := range regexp.MustCompile(`"#/([\w/]+)"`).FindAllStringSubmatch(document.at("paths")+document.at("components"), -1) {
		if !document.has(strings.ReplaceAll(ref[1], "/", ".")) {
			t.Errorf("nothing is at %s", ref[0])
		}
	}
}
