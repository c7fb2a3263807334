package signed

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

func TestEachSecretVerifiesAPost(t *testing.T) {
	secrets := []string{NewSecret(), NewSecret(), NewSecret()}
	server := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		for i, secret := range secrets {
			verifier, _ := standardwebhooks.NewWebhook(secret)
			if err := verifier.Verify(body, req.Header); (err == nil) != (i < 2) {
				t.Errorf("secret %d: %v", i, err)
			}
		}
		if user, password, _ := req.BasicAuth(); user+":"+password != "ann:hunter2" || req.Header.Get("webhook-id") != "room/1" || req.Header["Idempotency-Key"] != nil {
			t.Errorf("the headers are %v", req.Header)
		}
	}))
	defer server.Close()
	to, sender := Endpoint{strings.Replace(server.URL, "//", "//ann:hunter2@", 1), secrets[:2]}, NewSender(time.Minute, 1)
	defer sender.Close()
	if err := sender.Post(t.Context(), to, "room/1", []byte(`{}`)); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("with a certificate that nobody vouches for: %v", err)
	}
	sender.client.Transport.(*http.Transport).TLSClientConfig = server.Client().Transport.(*http.Transport).TLSClientConfig
	if err := sender.Post(t.Context(), to, "room/1", []byte(`{}`)); err != nil {
		t.Error(err)
	}
	if err := sender.Post(t.Context(), to, "room.1", []byte(`{}`)); err == nil {
		t.Error("an id with a '.' was signed")
	}
}

func TestAFailureNamesItsCauseAndNoSecret(t *testing.T) {
	raw := func(answer string) http.HandlerFunc {
		return func(w http.ResponseWriter, req *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			_, _ = fmt.Fprint(conn, strings.ReplaceAll(answer, "QUERY", req.URL.RawQuery))
			_ = conn.Close()
		}
	}
	for want, handle := range map[string]http.HandlerFunc{
		"500 Internal Server Error":  func(w http.ResponseWriter, req *http.Request) { http.Error(w, req.URL.String(), 500) },
		"redirects are not followed": http.RedirectHandler("/elsewhere", http.StatusTemporaryRedirect).ServeHTTP,
		"did not answer within":      func(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() },
		"closed the connection":      raw(""),
		"not valid HTTP":             raw("QUERY\r\n\r\n"),
		"connection refused":         nil,
	} {
		server, timeout := httptest.NewServer(handle), time.Minute
		if handle == nil {
			server.Close()
		} else if strings.Contains(want, "within") {
			timeout = 10 * time.Millisecond
		}
		to := Endpoint{strings.Replace(server.URL, "//", "//hunter2:hunter2@", 1) + "/in?key=hunter2", []string{NewSecret()}}
		if err := NewSender(timeout, 1).Post(t.Context(), to, "room/1", nil); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
		server.Close()
	}
}

func TestPlainHTTPNeedsLoopbackOrAPrivateNetwork(t *testing.T) {
	for url, want := range map[string]string{
		"https://api.example/in?key=hunter2":              "",
		"http://localhost:3000":                           "",
		"http://127.0.0.1/":                               "",
		"http://[::1]:80/":                                "",
		"http://api.example/?key=hunter2":                 "--private-network",
		"http://localhost.example/":                       "--private-network",
		"http://localhost:hunter2@api.example/":           "--private-network",
		"api.example/in?key=hunter2":                      "malformed",
		"ftp://api.example/":                              "malformed",
		"https://ann:hunter2@/":                           "malformed",
		"https://ann:hunter2%@api.example/":               "malformed",
		"https://api.example:99999/":                      "port",
		"https://ann:1#hunter2@api.example/":              "%23",
		"https://api.example/" + strings.Repeat("x", 3e3): "the limit",
	} {
		got := fmt.Sprint(CheckURL(url, false))
		if !strings.Contains(got, want) || (want == "") != (got == "<nil>") || strings.Contains(got, "hunter2") {
			t.Errorf("%.60s: got %s, want %q", url, got, want)
		}
		if err := CheckURL(url, true); (err == nil) != (want == "" || want == "--private-network") {
			t.Errorf("%.60s on a private network: %v", url, err)
		}
	}
}
