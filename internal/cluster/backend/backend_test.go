package backend

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/cluster/webhook/signed"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/codec/value"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func answering(status int, body io.Reader) transport {
	return func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: status, Body: io.NopCloser(body)}, nil
	}
}

func named(name string) *clusterpb.Webhook {
	return &clusterpb.Webhook{Name: name, Url: "http://127.0.0.1/" + name, Secret: signed.NewSecret()}
}

var ask = &clusterpb.Ask{Id: "r/r1", From: &roomdv1.Sender{RoomId: "r", Type: "duel"}, Request: &roomdv1.Request{Name: "payout"}}

func TestWhatEachAnswerMeans(t *testing.T) {
	const none = apierr.Code(0)
	for _, c := range []struct {
		status  int
		body    string
		outcome Outcome
		code    apierr.Code
		want    string // the answer, or the end of the error
		failing bool
	}{
		{200, `{"coins": 9007199254740991}`, Answered, none, `{"coins":9007199254740991}`, false},
		{204, "", Answered, none, "null", false},
		{200, "\n", Answered, none, "null", false},
		{200, "OK", Unreadable, apierr.TimedOut, "it is not JSON", true},
		{200, "{}{}", Unreadable, apierr.TimedOut, "it is not JSON", true},
		{200, `"` + strings.Repeat("a", limits.GameBody) + `"`, Unreadable, apierr.TimedOut, "", true},
		{200, "1" + strings.Repeat(" ", limits.BackendJSON), Unreadable, apierr.TimedOut, "it is over 1048576 bytes", true},
		{200, strings.Repeat("[", limits.ClientNesting+1) + strings.Repeat("]", limits.ClientNesting+1), Unreadable, apierr.TimedOut, "", true},
		{200, "1e999", Unreadable, apierr.TimedOut, "", true},
		{403, `{"error":"banned: 100%"}`, Refused, apierr.Refused, "banned: 100%", false},
		{409, `{"error":"` + strings.Repeat("é", limits.Reason) + `"}`, Refused, apierr.Refused, "...", false},
		{404, "no route for /?key=hunter2", Refused, apierr.Refused, "it answered 404 Not Found", true},
		{400, `{"error":{"code":1}}`, Refused, apierr.Refused, "it answered 400 Bad Request", true},
		{408, "", Failed, apierr.Unavailable, "408 Request Timeout", true},
		{429, `{"error":"hunter2"}`, Failed, apierr.Unavailable, "429 Too Many Requests", true},
		{500, `{"error":"hunter2"}`, Failed, apierr.Unavailable, "500 Internal Server Error", true},
		{307, "", Failed, apierr.Unavailable, "redirects are not followed", true},
	} {
		caller := NewCaller(answering(c.status, strings.NewReader(c.body)))
		result := caller.Call(t.Context(), named("bank"), ask)
		answer, _ := value.ToJSON(result.Answer)
		got, code := string(answer), none
		if result.Err != nil {
			got, code = result.Err.Error(), apierr.From(result.Err).Detail.GetCode()
		}
		if result.Outcome != c.outcome || code != c.code || !strings.HasSuffix(got, c.want) || failing(caller.news["bank"]) != c.failing {
			t.Errorf("%d %.40q: %s, %s, %.200q, and the status %v", c.status, c.body, result.Outcome, code, got, caller.news["bank"])
		}
	}
}

func TestAnAnswerThatBreaksOffIsNotTakenForAWholeOne(t *testing.T) {
	body := io.MultiReader(strings.NewReader("12"), iotest.ErrReader(errors.New("read tcp 127.0.0.1:1: reset")))
	result := NewCaller(answering(200, body)).Call(t.Context(), named("bank"), ask)
	if !apierr.Is(result.Err, apierr.TimedOut) || strings.Contains(result.Err.Error(), "127.") {
		t.Errorf("got %+v", result)
	}
}

func TestOnlyOperatorsLearnWhereADeadBackendIs(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler()) // whose certificate nobody trusts
	defer server.Close()
	caller, to := NewCaller(nil), named("bank")
	to.Url = server.URL + "/?key=hunter2"
	result := caller.Call(t.Context(), to, ask)
	if !apierr.Is(result.Err, apierr.Unavailable) || result.Err.Error() != "backend bank: it cannot be reached" {
		t.Errorf("the game got %v", result.Err)
	}
	if problem := caller.news["bank"].GetError(); !strings.Contains(problem, "certificate") || strings.Contains(problem, "hunter2") {
		t.Errorf("operators get %q", problem)
	}
}

func TestACallIsPlainJSON(t *testing.T) {
	body, _ := value.Marshal(map[string]any{"coins": 3})
	text, err := encode(&clusterpb.Ask{Id: ask.GetId(), From: ask.GetFrom(), Request: &roomdv1.Request{Name: "payout", Body: body}})
	if want := `{"id":"r/r1","roomId":"r","roomType":"duel","name":"payout","body":{"coins":3}}`; string(text) != want || !json.Valid(text) {
		t.Errorf("got %s and %v", text, err)
	}
}

func TestASlowBackendHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		caller := NewCaller(transport(func(req *http.Request) (*http.Response, error) {
			if req.URL.Path == "/slow" {
				<-req.Context().Done()
				return nil, req.Context().Err()
			}
			return answering(204, http.NoBody)(req)
		}))
		var calls sync.WaitGroup
		for range limits.BackendCalls {
			calls.Go(func() {
				if err := caller.Call(t.Context(), named("slow"), ask).Err; !apierr.Is(err, apierr.Unavailable) || !strings.HasSuffix(err.Error(), "did not answer within 30s") {
					t.Errorf("a slow call got %v", err)
				}
			})
		}
		synctest.Wait()
		if result := caller.Call(t.Context(), named("slow"), ask); result.Outcome != Busy || !apierr.Is(result.Err, apierr.Limit) {
			t.Errorf("one call too many got %+v", result)
		}
		if result := caller.Call(t.Context(), named("quick"), ask); result.Outcome != Answered {
			t.Errorf("another backend's call got %+v", result)
		}
		calls.Wait()

		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		clear(caller.news)
		if result := caller.Call(ctx, named("slow"), ask); result.Outcome != Abandoned || len(caller.news) > 0 || len(caller.open) > 0 {
			t.Errorf("a call that the router gave up got %+v, and left %v and %v", result, caller.news, caller.open)
		}
	})
}

func TestAStatusIsStoredOnlyWhenItSaysSomethingNew(t *testing.T) {
	at := func(second int64) *timestamppb.Timestamp { return &timestamppb.Timestamp{Seconds: 1e9 + second} }
	stored := &roomdv1.BackendStatus{AnsweredAt: at(20), FailedAt: at(15)}
	for news, want := range map[*roomdv1.BackendStatus]bool{
		{AnsweredAt: at(25)}:                   false,
		{AnsweredAt: at(31)}:                   true,
		{FailedAt: at(21)}:                     true,
		{FailedAt: at(19)}:                     false, // another router has had an answer since
		{FailedAt: at(21), AnsweredAt: at(22)}: false,
	} {
		if worthStoring(stored, news) != want {
			t.Errorf("%v: want %t", news, want)
		}
	}
}
