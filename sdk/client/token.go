package client

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

const (
	// renewAhead is how long before its expiry a token is renewed, unless that
	// is more than half of its life.
	renewAhead = 30 * time.Second
	// sourceTimeout bounds one call of a token source.
	sourceTimeout = 10 * time.Second
)

// tokens keeps a client's current token. The device's clock may be days out, so
// a token's life is timed from its arrival, and only a router decides that it has expired.
type tokens struct {
	source func(context.Context) (string, error)

	lock    chan struct{} // a mutex that a context can stop waiting for
	token   string
	renewAt time.Time // zero if the token does not say how long it lasts
}

func newTokens(fixed string, source func(context.Context) (string, error)) *tokens {
	return &tokens{source: source, token: strings.TrimSpace(fixed), lock: make(chan struct{}, 1)}
}

// get returns the token to send. refused is one that a router refused as expired, or empty.
func (t *tokens) get(ctx context.Context, refused string) (string, *Error) {
	if t.source == nil {
		return t.token, checkToken(t.token)
	}
	select {
	case t.lock <- struct{}{}:
		defer func() { <-t.lock }()
	case <-ctx.Done():
		return "", refusal(ErrUnavailable, "get a token: %v", ctx.Err())
	}
	held := t.token != "" && t.token != refused
	if held && (t.renewAt.IsZero() || time.Now().Before(t.renewAt)) {
		return t.token, nil
	}
	if err := t.renew(ctx); err != nil && !held {
		return "", err
	}
	return t.token, nil
}

func (t *tokens) renew(ctx context.Context) *Error {
	ctx, cancel := context.WithTimeout(ctx, sourceTimeout)
	defer cancel()
	token, err := t.source(ctx)
	if err != nil {
		kind, typed := errors.AsType[*Error](err)
		if !typed {
			kind = ErrUnavailable
		}
		return refusal(kind, "get a token: %v", err)
	}
	token = strings.TrimSpace(token)
	if err := checkToken(token); err != nil {
		return err
	}
	if token == t.token {
		return nil // the same token again keeps its renewal time
	}
	t.token, t.renewAt = token, time.Time{}
	var claims jwt.RegisteredClaims
	if _, _, err := jwt.NewParser().ParseUnverified(token, &claims); err == nil && claims.ExpiresAt != nil && claims.IssuedAt != nil {
		life := claims.ExpiresAt.Sub(claims.IssuedAt.Time)
		t.renewAt = time.Now().Add(life - min(renewAhead, life/2))
	}
	return nil
}

// checkToken refuses what cannot travel in a header.
func checkToken(token string) *Error {
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r < ' ' || r > '~' }) {
		return refusal(ErrBadToken, "the token is empty or holds characters that no token has")
	}
	return nil
}

// Actor returns the actor that the client's token names. A guest learns its own this way, before it joins a room.
func (c *Client) Actor(ctx context.Context) (actor string, _ error) {
	err := (&retrier{client: c}).call(ctx, func(ctx context.Context, _ *conn) error {
		token, err := c.tokens.get(ctx, "")
		if err != nil {
			return err
		}
		if actor = subjectOf(token); actor == "" {
			return refusal(ErrBadToken, "the token names no actor")
		}
		return nil
	})
	return actor, err
}

func subjectOf(token string) string {
	var claims jwt.RegisteredClaims
	_, _, _ = jwt.NewParser().ParseUnverified(token, &claims) // one that does not parse has none
	return claims.Subject
}
