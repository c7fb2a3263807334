package client

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

const (
	// maxCallBytes is room for the JSON of the largest body that a game can send.
	maxCallBytes = 2 << 20
	// minSecret is the length of a key of 24 bytes in base64.
	minSecret = 32
)

// BackendCall is a room's call to a named backend.
type BackendCall struct {
	// ID is the same in each try of one call. Act once for each, and give a repeat the same answer.
	ID       string `json:"id"`
	RoomID   string `json:"roomId"`
	RoomType string `json:"roomType"`
	// Name is what the game named the call.
	Name string `json:"name"`
	// Body is what the game sent, or null.
	Body json.RawMessage `json:"body"`
}

// VerifyCall reads a room's call, if it was signed with the secret within five minutes of now.
// It reads at most 2 MiB.
//
// Answer with a 2xx status and JSON, or refuse with a 4xx status and {"error": "why"}.
// After 408, 429 or a 5xx status, the call comes again.
func VerifyCall(secret string, req *http.Request) (BackendCall, error) {
	key := strings.TrimPrefix(strings.TrimSpace(secret), "whsec_")
	verifier, err := standardwebhooks.NewWebhook(key)
	if err != nil || len(key) < minSecret { // a variable that is not set must not become a key that anyone can sign with
		return BackendCall{}, errors.New(`verify a call: the secret must be the one that roomd backends add printed, from "whsec_" on`)
	}
	text, err := io.ReadAll(http.MaxBytesReader(nil, req.Body, maxCallBytes))
	if err == nil {
		err = verifier.Verify(text, req.Header)
	}
	if err != nil {
		return BackendCall{}, fmt.Errorf("verify a call: %w", err)
	}
	var call BackendCall
	if json.Unmarshal(text, &call) != nil || call.Body == nil {
		return BackendCall{}, errors.New("verify a call: the request is signed, but is not a call; it may be a webhook's event")
	}
	return call, nil
}
