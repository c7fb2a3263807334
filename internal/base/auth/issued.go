package auth

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/golang-jwt/jwt/v5"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
)

// issuerScopes are those that an operator may let an issuer sign.
var issuerScopes = []Scope{Player, Backend, Authority, Deploy, Operator}

// issued is the payload of an issuer's token. Most issuers know nothing of roomd, so
// a claim with one of roomd's names may have any shape, and a user may have chosen the scope.
type issued struct {
	jwt.RegisteredClaims
	all map[string]json.RawMessage
}

// UnmarshalJSON matches names exactly. A struct's fields would also take a claim named "Sub" or "SCOPE".
func (p *issued) UnmarshalJSON(data []byte) error {
	if err := json.Unmarshal(data, &p.all); err != nil {
		return err
	}
	for name, field := range map[string]any{"iss": &p.Issuer, "sub": &p.Subject, "aud": &p.Audience, "exp": &p.ExpiresAt, "nbf": &p.NotBefore} {
		if raw, present := p.all[name]; present {
			if err := json.Unmarshal(raw, field); err != nil {
				return err
			}
		}
	}
	return nil
}

// claim returns a claim, or the zero value if it is absent. It reports false for one of another shape.
func claim[T any](p *issued, name string) (value T, ok bool) {
	if raw, present := p.all[name]; present && json.Unmarshal(raw, &value) != nil {
		return *new(T), false
	}
	return value, true
}

func (p *issued) text(name string) string {
	text, _ := claim[string](p, name)
	return text
}

// signedInTo reports whether this is Keycloak's access token for a user of the client.
// Keycloak names that client in azp, and leaves it out of aud.
func (p *issued) signedInTo(client string) bool {
	return p.text("typ") == "Bearer" && p.text("azp") == client
}

// ofProgram reports whether the token is Auth0's for client credentials, or one of Supabase's API keys.
func (p *issued) ofProgram() bool {
	return p.text("gty") == "client-credentials" || strings.HasSuffix(p.Subject, "@clients") ||
		p.text("role") == "anon" || p.text("role") == "service_role"
}

// named returns those of the allowed scopes that the token's scope holds, as a list or between spaces.
func (p *issued) named(allowed []Scope) []Scope {
	words, isList := claim[[]string](p, "scope")
	if !isList {
		words = strings.Split(p.text("scope"), " ")
	}
	return slices.DeleteFunc(slices.Clone(issuerScopes), func(s Scope) bool {
		return !slices.Contains(allowed, s) || !slices.Contains(words, string(s))
	})
}

// claims decides what the token allows, given the scopes that its issuer may sign and the room types of a plain sign-in.
func (p *issued) claims(allowed []Scope, types []string) (Claims, error) {
	named, whole := p.named(allowed), Scope(p.text("scope"))
	c := Claims{Subject: p.Subject, Issued: true}
	if p.ExpiresAt != nil {
		c.Expires = p.ExpiresAt.Time
	}
	switch {
	case len(named) > 1 && named[0] != Player:
		return Claims{}, apierr.New(apierr.BadToken, "the token has the scopes %q: ask its issuer for only one of them", named)
	case len(named) > 0:
		c.Scope = named[0]
		if err := p.readGrants(&c); err != nil {
			return Claims{}, err
		}
		// The one word "player" is roomd's own form, in which no types means none.
		if c.Scope == Player && c.Types == nil && whole != Player {
			c.Types, c.Create = types, false
		}
	case whole == Link || slices.Contains(issuerScopes, whole) || !slices.Contains(allowed, Player):
		return Claims{}, apierr.New(apierr.BadToken, "the token's scope is %.40q, and its issuer may sign only %q", whole, allowed)
	case p.ofProgram():
		return Claims{}, apierr.New(apierr.BadToken, "the token is a program's, not a user's, and has none of the scopes %q that its issuer may sign", allowed)
	default:
		c.Scope, c.Types, c.Custom = Player, p.narrow(types), p.object("custom")
	}
	return c.checked()
}

// readGrants is for a token that names one of roomd's scopes, whose other claims are therefore meant for roomd too.
func (p *issued) readGrants(c *Claims) error {
	var typesOK, createOK bool
	c.Types, typesOK = claim[[]string](p, "types")
	c.Create, createOK = claim[bool](p, "create")
	c.Custom = p.all["custom"]
	if !typesOK || !createOK {
		return apierr.New(apierr.BadToken, "the token is not valid: types must be a list of strings, and create true or false")
	}
	return nil
}

// narrow keeps the room types that the token's own list also has. Otherwise a user could shed that list by asking for no scope.
func (p *issued) narrow(types []string) []string {
	own, _ := claim[[]string](p, "types")
	if own == nil || slices.Contains(own, "*") {
		return types
	}
	return slices.DeleteFunc(own, func(name string) bool {
		return limits.CheckText("", name) != nil || !Claims{Types: types}.Grants(name)
	})
}

// object returns a claim if it is a JSON object.
func (p *issued) object(name string) json.RawMessage {
	if raw := p.all[name]; bytes.HasPrefix(raw, []byte("{")) {
		return raw
	}
	return nil
}
