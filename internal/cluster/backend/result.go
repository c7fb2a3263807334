package backend

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/cluster/webhook/signed"
	"github.com/roomd-dev/roomd/internal/codec/value"
)

// Outcome is how a try went, in the word that metrics use.
type Outcome string

// The outcomes. The first three are final.
const (
	Answered   Outcome = "answered"
	Refused    Outcome = "refused"
	Unreadable Outcome = "unreadable" // it succeeded, with an answer that no game can be given
	Failed     Outcome = "failed"
	Busy       Outcome = "busy" // not sent, since too many are open
	Paused     Outcome = "paused"
	// Abandoned says nothing of the backend: the router gave the try up.
	Abandoned Outcome = ""
)

// Outcomes are those that say something of a backend.
var Outcomes = []Outcome{Answered, Refused, Unreadable, Failed, Busy, Paused}

// Result is the end of a try.
type Result struct {
	Outcome Outcome
	// Answer is CBOR, or empty.
	Answer []byte
	// Err is for the game.
	Err error

	problem string // for operators, who may see addresses
}

// judge takes an exchange with a backend.
func judge(name string, answer signed.Answer, err error) Result {
	status := signed.StatusError(answer.Status)
	switch {
	case errors.Is(err, signed.ErrSlow):
		return failed(Failed, apierr.Unavailable, name, err.Error())
	case err != nil:
		result := failed(Failed, apierr.Unavailable, name, "it cannot be reached")
		result.problem = err.Error()
		return result
	case status/100 == 2:
		body, err := decode(answer)
		if err != nil { // it has taken effect, so this is no refusal, and another try would get the same
			return failed(Unreadable, apierr.TimedOut, name, "it took the call, but its answer cannot be read: "+err.Error())
		}
		return Result{Outcome: Answered, Answer: body}
	case status/100 != 4 || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests:
		return failed(Failed, apierr.Unavailable, name, status.Error())
	}
	var refusal struct {
		Error string `json:"error"`
	}
	if json.Unmarshal(answer.Body, &refusal) != nil || refusal.Error == "" {
		// With no reason, a wrong path or secret is likelier than a decision, so operators see it as a failure.
		return failed(Refused, apierr.Refused, name, status.Error())
	}
	return Result{Outcome: Refused, Err: apierr.New(apierr.Refused, "%s", limits.CutReason(refusal.Error))}
}

func failed(outcome Outcome, code apierr.Code, name, why string) Result {
	return Result{Outcome: outcome, Err: apierr.New(code, "backend %s: %s", name, why), problem: why}
}

func decode(answer signed.Answer) ([]byte, error) {
	text := bytes.TrimSpace(answer.Body)
	if answer.Unread != nil || len(text) == 0 {
		return nil, answer.Unread
	}
	if !json.Valid(text) {
		return nil, errors.New("it is not JSON")
	}
	body, err := value.FromJSON(text)
	if err != nil {
		return nil, err
	}
	return body, value.CheckFromClient("it", body, limits.GameBody)
}
