package cli

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestAnHTTPPortIsNamedWithoutWaitingForTheTimeout(t *testing.T) {
	web := httptest.NewServer(http.NotFoundHandler())
	defer web.Close()
	for _, command := range []string{"rooms list", "events", "play --room r"} {
		args := append(strings.Fields(command), "--addr", web.Listener.Addr().String(), "--token", "t", "--timeout", "1h")
		expectFailure(t, "gRPC", args...)
	}
}
