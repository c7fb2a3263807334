package auth

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/golang-jwt/jwt/v5"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
)

// maxTokenBytes bounds the work that an unchecked token can cause.
const maxTokenBytes = 16 << 10

// Scope is what a token allows.
type Scope string

// The scopes. Link is for a router's stream to a host, and Room for what a router
// does on a room's request. Neither is ever given out.
const (
	Operator  Scope = "operator"
	Backend   Scope = "backend"
	Player    Scope = "player"
	Authority Scope = "authority"
	Deploy    Scope = "deploy"
	Link      Scope = "link"
	Room      Scope = "room"
)

// Claims is a token's contents.
type Claims struct {
	Scope   Scope
	Subject string          // who holds it; for a player, the actor
	Types   []string        // the room types granted; "*" grants all
	Create  bool            // lets a player create rooms of those types at will, not only by join-or-create
	Custom  json.RawMessage // a JSON object for the game, or empty
	Expires time.Time       // kept to the second, rounded down
	Guest   bool            // a player who signed in as a guest
	Issued  bool            // signed by a studio's Issuer, not with the cluster's key
}

// Grants reports whether the holder may use a room type.
func (c Claims) Grants(roomType string) bool {
	return c.Scope == Operator || c.Scope == Backend || c.Scope == Room ||
		slices.Contains(c.Types, "*") || slices.Contains(c.Types, roomType)
}

// Creates reports whether the holder may choose a new room's parameters, key and reservations.
func (c Claims) Creates() bool { return c.Scope == Operator || c.Scope == Backend || c.Create }

func (c Claims) check() error {
	if !slices.Contains([]Scope{Operator, Backend, Player, Authority, Deploy, Link}, c.Scope) {
		return fmt.Errorf("scope %q is unknown: choose operator, backend, player, authority or deploy", c.Scope)
	}
	if c.Expires.IsZero() {
		return errors.New("it has no expiry")
	}
	if c.Scope == Player || c.Subject != "" {
		what := "the subject"
		if c.Scope == Player {
			what = "the actor"
		}
		if err := limits.CheckText(what, c.Subject); err != nil {
			return err
		}
	}
	if err := c.checkGuest(); err != nil {
		return err
	}
	for _, name := range c.Types {
		if err := limits.CheckText("a granted room type", name); err != nil {
			return err
		}
	}
	if len(c.Custom) == 0 {
		return nil
	}
	if err := limits.CheckSize("the set of custom claims", len(c.Custom), limits.Claims); err != nil {
		return err
	}
	if !utf8.Valid(c.Custom) || !json.Valid(c.Custom) || bytes.TrimSpace(c.Custom)[0] != '{' {
		return errors.New(`custom claims must be a JSON object, such as {"rank":3}`)
	}
	return nil
}

// payload is Claims as a JWT spells them.
type payload struct {
	jwt.RegisteredClaims
	Scope  Scope           `json:"scope"`
	Types  []string        `json:"types,omitempty"`
	Create bool            `json:"create,omitempty"`
	Custom json.RawMessage `json:"custom,omitempty"`
}

func (p *payload) claims() (Claims, error) {
	c := Claims{Scope: p.Scope, Subject: p.Subject, Types: p.Types, Create: p.Create, Custom: p.Custom}
	if p.ExpiresAt != nil {
		c.Expires = p.ExpiresAt.Time
	}
	switch p.Scope {
	case guestScope:
		c = c.asGuest()
	case credentialScope:
		return Claims{}, apierr.New(apierr.BadToken, "this is a guest's credential, which only renews the guest: send the token that came with it")
	}
	return c.checked()
}

func (c Claims) checked() (Claims, error) {
	if err := c.check(); err != nil {
		return Claims{}, apierr.New(apierr.BadToken, "the token is not valid: %v", err)
	}
	return c, nil
}

// Sign makes a token. Claims that Verify would refuse give an apierr.Invalid.
func (k Key) Sign(c Claims) (string, error) {
	if err := c.check(); err != nil {
		return "", apierr.New(apierr.Invalid, "make a token: %v", err)
	}
	return k.sign(payload{
		RegisteredClaims: jwt.RegisteredClaims{Subject: c.Subject, IssuedAt: jwt.NewNumericDate(time.Now()), ExpiresAt: jwt.NewNumericDate(c.Expires)},
		Scope:            c.Scope, Types: c.Types, Create: c.Create, Custom: c.Custom,
	})
}

func (k Key) sign(p payload) (string, error) {
	if k.secrets == nil {
		return "", errNoKey
	}
	// jwt's own encoder escapes <, > and &, which could take custom claims past their limit.
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(p); err != nil {
		return "", fmt.Errorf("make a token: %w", err)
	}
	encode := base64.RawURLEncoding.EncodeToString
	signed := encode([]byte(`{"alg":"HS256","typ":"JWT"}`)) + "." + encode(bytes.TrimSpace(body.Bytes()))
	signature, err := jwt.SigningMethodHS256.Sign(signed, []byte((*k.secrets.Load())[0]))
	if err != nil {
		return "", fmt.Errorf("make a token: %w", err)
	}
	token := signed + "." + encode(signature)
	if err := limits.CheckSize("the token", len(token), maxTokenBytes); err != nil {
		return "", apierr.New(apierr.Invalid, "make a token: %v: grant fewer room types", err)
	}
	return token, nil
}

var parser = jwt.NewParser(jwt.WithValidMethods([]string{"HS256"}), jwt.WithExpirationRequired(), jwt.WithStrictDecoding())

// Verify returns a token's claims, or an apierr.BadToken or apierr.TokenExpired.
func (k Key) Verify(token string) (Claims, error) {
	p, err := k.parse(token)
	if err != nil {
		return Claims{}, err
	}
	return p.claims()
}

// parse checks a token's signature and times.
func (k Key) parse(token string) (p payload, _ error) {
	if k.secrets == nil {
		return p, errNoKey
	}
	if err := checkLength(token); err != nil {
		return p, err
	}
	var accepted jwt.VerificationKeySet
	for _, secret := range *k.secrets.Load() {
		accepted.Keys = append(accepted.Keys, []byte(secret))
	}
	if _, err := parser.ParseWithClaims(token, &p, func(*jwt.Token) (any, error) { return accepted, nil }); err != nil {
		return p, explain(err, p.RegisteredClaims, "this cluster's key")
	}
	return p, nil
}

// explain turns the parser's error into an API error, quoting nothing of the token but its times.
func explain(err error, p jwt.RegisteredClaims, key string) error {
	switch {
	case errors.Is(err, jwt.ErrTokenMalformed):
		return malformed()
	case errors.Is(err, jwt.ErrTokenExpired):
		return apierr.New(apierr.TokenExpired, "the token expired at %s: get a new one", p.ExpiresAt.UTC().Format(time.RFC3339))
	case errors.Is(err, jwt.ErrTokenRequiredClaimMissing):
		return apierr.New(apierr.BadToken, "the token is not valid: it has no expiry")
	case errors.Is(err, jwt.ErrTokenNotValidYet):
		return apierr.New(apierr.BadToken, "the token is not valid before %s", p.NotBefore.UTC().Format(time.RFC3339))
	default:
		return apierr.New(apierr.BadToken, "the token was not signed with %s", key)
	}
}

// Peek reads a token's claims without checking its signature or whether it
// has expired. It is for the token's holder, and must not decide access.
// An issuer's token gets the scope that it names, which a router may not allow it.
func Peek(token string) (Claims, error) {
	if err := checkLength(token); err != nil {
		return Claims{}, err
	}
	var foreign issued
	if t, _, err := parser.ParseUnverified(token, &foreign); err == nil && slices.Contains(issuerAlgorithms, t.Method.Alg()) {
		return foreign.claims(issuerScopes, nil)
	}
	var p payload
	if _, _, err := parser.ParseUnverified(token, &p); err != nil {
		return Claims{}, malformed()
	}
	return p.claims()
}

func checkLength(token string) error {
	if token == "" {
		return apierr.New(apierr.BadToken, `a token is required: send it as "authorization: Bearer TOKEN"`)
	}
	if err := limits.CheckSize("the token", len(token), maxTokenBytes); err != nil {
		return apierr.New(apierr.BadToken, "%v", err)
	}
	return nil
}

func malformed() error {
	return apierr.New(apierr.BadToken, "the token is not a well-formed JWT: check that it was copied whole")
}
