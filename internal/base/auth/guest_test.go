package auth_test

import (
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/auth"
)

func TestOnlyGuestsOwnActorsAreReserved(t *testing.T) {
	key := auth.NewKey()
	for actor, reserved := range map[string]bool{
		must(key.NewGuest(time.Now())).Actor:         true,
		"guest-abc234":                               false,
		"guest-" + strings.Repeat("a", 26):           false,
		"guest-" + strings.Repeat("a", 32):           false,
		"guest-aaaaaaaaaaaaaaa-aaaaaaaaaaaaaa":       false,
		"guest-3f2b8c1e-5d4a-4f6b-9a7c-2e1d0c9b8a76": false,
	} {
		_, err := key.Sign(auth.Claims{Scope: auth.Player, Subject: actor, Expires: time.Now().Add(time.Hour)})
		if auth.IsGuest(actor) != reserved || (err != nil) != reserved {
			t.Errorf("%s: IsGuest is %t, and signing gave %v", actor, auth.IsGuest(actor), err)
		}
	}
}

func TestAGuestOutlastsAKeyOnlyIfItRenewsWhileBothAreListed(t *testing.T) {
	older, newer := strings.Repeat("o", 32), strings.Repeat("n", 32)
	before, during, after := must(load(t, older)), must(load(t, newer+"\n"+older)), must(load(t, newer))
	guest := must(before.NewGuest(time.Now()))
	if _, err := after.RenewGuest(guest.Credential, time.Now()); !apierr.Is(err, apierr.BadToken) {
		t.Errorf("a credential of the removed key got %v", err)
	}
	renewed := must(after.RenewGuest(must(during.RenewGuest(guest.Credential, time.Now())).Credential, time.Now()))
	if claims := must(after.Verify(renewed.Token)); claims.Subject != guest.Actor || !claims.Guest || claims.Scope != auth.Player {
		t.Errorf("%s was renewed as %+v", guest.Actor, claims)
	}
}
