package cli

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/base/words"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

type webhooksListCommand struct{}

type webhookView struct {
	Name           string               `json:"name"`
	URL            string               `json:"url"`
	Type           string               `json:"type,omitempty"`
	State          string               `json:"state"`
	Secret         string               `json:"secret,omitempty"`
	OldSecretUntil time.Time            `json:"oldSecretUntil,omitzero"`
	Waiting        *uint64              `json:"waiting,omitempty"`
	WaitingSince   time.Time            `json:"waitingSince,omitzero"`
	DeliveredAt    time.Time            `json:"deliveredAt,omitzero"`
	Failures       []webhookFailureView `json:"failures"`
	Problem        string               `json:"problem,omitempty"`
	Lost           uint64               `json:"lost"`
	LostAt         time.Time            `json:"lostAt,omitzero"`
	LostDetail     string               `json:"lostDetail,omitempty"`
}

type webhookFailureView struct {
	Event string    `json:"event"`
	Error string    `json:"error"`
	Tries uint32    `json:"tries"`
	Since time.Time `json:"since"`
}

func timeOrZero(t *timestamppb.Timestamp) time.Time {
	if t == nil {
		return time.Time{}
	}
	return plainTime(t.AsTime())
}

func viewWebhook(hook *roomdv1.Webhook) webhookView {
	status := hook.GetStatus()
	v := webhookView{
		Name: hook.GetName(), URL: hook.GetUrl(), Type: hook.GetType(), State: words.Of(hook.GetState()), OldSecretUntil: timeOrZero(hook.GetOldSecretUntil()),
		Waiting: hook.Waiting, WaitingSince: timeOrZero(status.GetWaitingSince()), DeliveredAt: timeOrZero(status.GetDeliveredAt()),
		Failures: []webhookFailureView{}, Problem: status.GetProblem(),
		Lost: status.GetLost(), LostAt: timeOrZero(status.GetLostAt()), LostDetail: status.GetLostDetail(),
	}
	for _, f := range status.GetFailures() {
		v.Failures = append(v.Failures, webhookFailureView{f.GetEventId(), f.GetError(), f.GetTries(), timeOrZero(f.GetSince())})
	}
	return v
}

func (*webhooksListCommand) Run(ctx context.Context, env *Env) error {
	resp, err := callOnce(ctx, env, roomdv1.NewWebhookServiceClient, roomdv1.WebhookServiceClient.ListWebhooks, &roomdv1.ListWebhooksRequest{})
	if err != nil {
		return err
	}
	views, table := []webhookView{}, [][]string{{"NAME", "STATE", "TYPE", "WAITING", "DELIVERED", "URL"}}
	var notes []string
	now := time.Now()
	for _, hook := range resp.GetWebhooks() {
		v, waiting, delivered := viewWebhook(hook), "?", ""
		if v.Waiting != nil {
			waiting = fmt.Sprint(*v.Waiting)
		}
		if !v.DeliveredAt.IsZero() {
			delivered = age(now, v.DeliveredAt) + " ago"
		}
		views, notes = append(views, v), append(notes, v.notes(now)...)
		table = append(table, []string{v.Name, v.State, v.Type, waiting, delivered, v.URL})
	}
	if err := env.print(views, table); err != nil || env.JSON {
		return err
	}
	return env.printLines(notes...)
}

// notes is what does not fit in an endpoint's row.
func (v webhookView) notes(now time.Time) (notes []string) {
	note := func(format string, args ...any) { notes = append(notes, v.Name+": "+fmt.Sprintf(format, args...)) }
	if !v.LostAt.IsZero() {
		note("LOST EVENTS %s ago: %s", age(now, v.LostAt), v.LostDetail)
	}
	if v.Lost > 0 {
		note("up to %s expired in all", plural(int(v.Lost), "event"))
	}
	if v.Problem != "" {
		note("cannot read its events: %s", v.Problem)
	}
	for _, f := range v.Failures {
		note("event %s has failed %s in %s: %s", f.Event, plural(int(f.Tries), "time"), age(now, f.Since), f.Error)
	}
	if !v.OldSecretUntil.IsZero() {
		note("an old secret signs too, for %s more", age(v.OldSecretUntil, now))
	}
	return notes
}
