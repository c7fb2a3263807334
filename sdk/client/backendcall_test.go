package client

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/cluster/webhook/signed"
)

func TestACallIsReadOnlyIfItIsSignedWithTheSecret(t *testing.T) {
	const call = `{"id":"r/r1","roomId":"r","roomType":"duel","name":"payout","body":null}`
	secret := signed.NewSecret()
	for _, c := range []struct{ signs, verifies, text, want string }{
		{secret, secret + "\n", call, "r/r1 r duel payout null"},
		{signed.NewSecret(), secret, call, "no matching signature"},
		{secret, "", call, "the secret must be"},
		{"whsec_AAAA", "whsec_AAAA", call, "the secret must be"},
		{secret, secret, `{"id":"r/1","emitted":{}}`, "not a call"},
		{secret, secret, strings.Repeat(" ", maxCallBytes) + call, "too large"},
	} {
		got := make(chan string, 1)
		server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
			if call, err := VerifyCall(c.verifies, req); err != nil {
				got <- err.Error()
			} else {
				got <- strings.Join([]string{call.ID, call.RoomID, call.RoomType, call.Name, string(call.Body)}, " ")
			}
		}))
		err := signed.NewSender(time.Minute, 1).Post(t.Context(), signed.Endpoint{URL: server.URL, Secrets: []string{c.signs}}, "r/r1", []byte(c.text))
		server.Close()
		if len(got) == 0 {
			t.Fatalf("nothing arrived: %v", err)
		}
		if text := <-got; !strings.Contains(text, c.want) {
			t.Errorf("got %q, want %q", text, c.want)
		}
	}
}
