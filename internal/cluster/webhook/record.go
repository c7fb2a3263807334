package webhook

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/words"
	"github.com/roomd-dev/roomd/internal/cluster/webhook/signed"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/snapshot"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

var validName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,63}$`)

// CheckName refuses a name that an endpoint cannot have. It does not quote the name, which may be a misplaced URL.
func CheckName(noun, name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("a %s's name must be 1 to 63 letters, digits, '_' or '-'", noun)
	}
	return nil
}

// Rotate gives an endpoint a new secret. No earlier one signs for longer than overlap.
func Rotate(hook *clusterpb.Webhook, secret string, now time.Time, overlap time.Duration) error {
	if overlap < 0 || overlap > limits.WebhookOverlap {
		return fmt.Errorf("the overlap is %s: it must be from 0s to %s", words.Duration(overlap), words.Duration(limits.WebhookOverlap))
	}
	end := timestamppb.New(now.Add(overlap))
	if hook.GetSecret() != "" {
		hook.RetiredSecrets = append(hook.RetiredSecrets, &clusterpb.RetiredSecret{Secret: hook.GetSecret(), Until: end})
	}
	for _, old := range hook.GetRetiredSecrets() {
		if old.GetUntil().AsTime().After(end.AsTime()) {
			old.Until = end
		}
	}
	hook.Secret, hook.RetiredSecrets = secret, stillSigning(hook, now)
	if len(hook.GetRetiredSecrets()) >= limits.WebhookSecrets {
		return fmt.Errorf("%d secrets of %s sign already, which is the limit: wait, or rotate with an overlap of 0s", limits.WebhookSecrets, hook.GetName())
	}
	return nil
}

func stillSigning(hook *clusterpb.Webhook, now time.Time) []*clusterpb.RetiredSecret {
	return slices.DeleteFunc(slices.Clone(hook.GetRetiredSecrets()), func(old *clusterpb.RetiredSecret) bool { return !now.Before(old.GetUntil().AsTime()) })
}

// OldSecretUntil is when the last of an endpoint's earlier secrets stops signing, or nil if none signs.
func OldSecretUntil(hook *clusterpb.Webhook, now time.Time) *timestamppb.Timestamp {
	if retired := stillSigning(hook, now); len(retired) > 0 {
		return retired[len(retired)-1].GetUntil()
	}
	return nil
}

// Paused reports whether nothing may be sent to an endpoint.
func Paused(hook *clusterpb.Webhook) bool { return hook.GetPaused() || hook.GetSecret() == "" }

// Endpoint is where a record's messages go, with the secrets that sign them now.
func Endpoint(hook *clusterpb.Webhook, now time.Time) signed.Endpoint {
	to := signed.Endpoint{URL: hook.GetUrl(), Secrets: []string{hook.GetSecret()}}
	for _, old := range stillSigning(hook, now) {
		to.Secrets = append(to.Secrets, old.GetSecret())
	}
	return to
}

// Skip gives up on an event. It takes only one that is failing, so that a mistyped id loses nothing.
func Skip(hook *clusterpb.Webhook, id string) error {
	if slices.Contains(hook.GetSkipped(), id) {
		return nil
	}
	if !slices.ContainsFunc(hook.GetStatus().GetFailures(), func(f *roomdv1.WebhookFailure) bool { return f.GetEventId() == id }) {
		return fmt.Errorf("event %.100q is not among the failures of webhook %s: see roomd webhooks list", id, hook.GetName())
	}
	hook.Skipped = append(hook.Skipped, id)
	hook.Skipped = hook.Skipped[max(0, len(hook.Skipped)-limits.WebhookSkips):]
	hook.Status.Failures = slices.DeleteFunc(hook.Status.Failures, func(f *roomdv1.WebhookFailure) bool { return f.GetEventId() == id })
	return nil
}

// State says whether events are reaching an endpoint.
func State(hook *clusterpb.Webhook) roomdv1.WebhookState {
	switch {
	case Paused(hook):
		return roomdv1.WebhookState_WEBHOOK_STATE_PAUSED
	case failing(hook.GetStatus()) != "":
		return roomdv1.WebhookState_WEBHOOK_STATE_FAILING
	}
	return roomdv1.WebhookState_WEBHOOK_STATE_ACTIVE
}

// Describe is an endpoint as an operator sees it, without how many events wait.
func Describe(hook *clusterpb.Webhook, now time.Time) *roomdv1.Webhook {
	return &roomdv1.Webhook{
		Name: hook.GetName(), Url: signed.Redact(hook.GetUrl()), Type: hook.GetType(),
		State: State(hook), Status: hook.GetStatus(), OldSecretUntil: OldSecretUntil(hook, now),
	}
}

// Waiting is about how many events an endpoint has yet to get, of a stream with these bounds.
func Waiting(hook *clusterpb.Webhook, oldest, newest snapshot.Cursor) uint64 {
	m := storedMark(hook, oldest)
	return m.undelivered(min(max(m.cursor, oldest.Seq()), newest.Seq()), newest.Seq())
}

// failing is why delivery is failing, or "".
func failing(status *roomdv1.WebhookStatus) string {
	if failures := status.GetFailures(); len(failures) > 0 {
		return "event " + failures[0].GetEventId() + ": " + failures[0].GetError()
	}
	return status.GetProblem()
}
