package process

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestOnlyThisMachinesHostsAndOriginsPass(t *testing.T) {
	const here = "127.0.0.1:7480"
	for _, c := range []struct {
		host    string
		origins []string
		passes  bool
	}{
		{here, nil, true},
		{"LocalHost", nil, true},
		{"[::1]:7480", []string{"http://[::1]:5173"}, true},
		{here, []string{"https://localhost:5173"}, true},
		{"", nil, false},
		{"game.test:7480", nil, false},
		{"game.test:7480", []string{"http://game.test:7480"}, false},
		{"localhost.game.test", nil, false},
		{"127.0.0.1.game.test", nil, false},
		{"0.0.0.0:7480", nil, false},
		{here, []string{"null"}, false},
		{here, []string{""}, false},
		{here, []string{"https://game.test"}, false},
		{here, []string{"http://game.test@localhost"}, false},
		{here, []string{"file://localhost"}, false},
		{here, []string{"http://localhost", "https://game.test"}, false},
	} {
		req := httptest.NewRequest(http.MethodGet, "/", nil)
		req.Host, req.Header["Origin"] = c.host, c.origins
		passed, answer := false, httptest.NewRecorder()
		loopbackOnly(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { passed = true })).ServeHTTP(answer, req)
		if passed != c.passes || !passed && answer.Code != http.StatusForbidden {
			t.Errorf("host %q with origins %q: passed is %t, with status %d", c.host, c.origins, passed, answer.Code)
		}
	}
}
