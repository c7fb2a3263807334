package auth

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/roomd-dev/roomd/internal/base/apierr"
)

const (
	guestPrefix = "guest-"
	// guestLetters gives 150 random bits. No common kind of id has this length, so no backend's actors look like guests'.
	guestLetters = 30

	guestTokenLife = time.Hour
	credentialLife = 365 * 24 * time.Hour

	// These scopes exist only inside a JWT. A router that does not know them
	// refuses them, where it would ignore a new claim and see a full player.
	guestScope      Scope = "guest"
	credentialScope Scope = "guest_credential"
)

// IsGuest reports whether an actor has the form that only a guest's token may have.
func IsGuest(actor string) bool {
	letters, found := strings.CutPrefix(actor, guestPrefix)
	return found && len(letters) == guestLetters && strings.Trim(letters, "abcdefghijklmnopqrstuvwxyz234567") == ""
}

// Guest is the identity of a player who has no account.
type Guest struct {
	Actor string
	// Token is a player's. Credential gets the next Guest of this actor, and nothing else.
	Token, Credential               string
	TokenExpires, CredentialExpires time.Time
}

// NewGuest makes a guest with a random actor.
func (k Key) NewGuest(now time.Time) (Guest, error) {
	return k.signGuest(guestPrefix+strings.ToLower(rand.Text() + rand.Text())[:guestLetters], now)
}

// RenewGuest signs a guest's token and credential anew. A credential that is
// of no use gives an apierr.BadToken or apierr.TokenExpired.
func (k Key) RenewGuest(credential string, now time.Time) (Guest, error) {
	p, err := k.parse(credential)
	switch {
	case apierr.Is(err, apierr.TokenExpired):
		return Guest{}, apierr.New(apierr.TokenExpired, "the guest's credential has expired: call again without it, for a new guest")
	case apierr.Is(err, apierr.BadToken), err == nil && (p.Scope != credentialScope || !IsGuest(p.Subject)):
		return Guest{}, apierr.New(apierr.BadToken, "the credential is not one that this cluster's key signed for a guest: call again without it, for a new guest")
	case err != nil:
		return Guest{}, err
	}
	return k.signGuest(p.Subject, now)
}

func (k Key) signGuest(actor string, now time.Time) (g Guest, err error) {
	now = now.Truncate(time.Second)
	g = Guest{Actor: actor, TokenExpires: now.Add(guestTokenLife), CredentialExpires: now.Add(credentialLife)}
	sign := func(scope Scope, expires time.Time) (string, error) {
		return k.sign(payload{Scope: scope, RegisteredClaims: jwt.RegisteredClaims{
			Subject: actor, IssuedAt: jwt.NewNumericDate(now), ExpiresAt: jwt.NewNumericDate(expires),
		}})
	}
	if g.Token, err = sign(guestScope, g.TokenExpires); err == nil {
		g.Credential, err = sign(credentialScope, g.CredentialExpires)
	}
	return g, err
}

// asGuest drops any grants, and tells the game that the player is a guest.
func (c Claims) asGuest() Claims {
	return Claims{Scope: Player, Guest: true, Subject: c.Subject, Custom: json.RawMessage(`{"guest":true}`), Expires: c.Expires}
}

// checkGuest keeps guests' actors for guests, whoever signs the token.
func (c Claims) checkGuest() error {
	switch reserved := c.Scope == Player && IsGuest(c.Subject); {
	case reserved && !c.Guest:
		return fmt.Errorf("the actor %q is a guest's, and only that guest's credential gets its token: choose another", c.Subject)
	case c.Guest && !reserved:
		return fmt.Errorf("the actor %q is not a guest's", c.Subject)
	}
	return nil
}
