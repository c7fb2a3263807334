package auth

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
)

// clockSkew is how far an issuer's clock may be from a router's.
const clockSkew = 30 * time.Second

// issuerAlgorithms all have public keys. With a shared-secret one among them,
// anyone could sign by using a published key as the secret.
var issuerAlgorithms = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}

// IssuerConfig says whose tokens to take, besides the cluster's own.
type IssuerConfig struct {
	// URL serves the issuer's public keys as a JWKS.
	URL string
	// Name and Audience must be a token's iss, and among its aud. For a player of Keycloak's, azp may stand in for aud.
	Name, Audience string
	// Scopes are those that it may sign.
	Scopes []Scope
	// Types are the room types granted to a player whose token was not written for roomd.
	Types []string
}

// Issuer checks the tokens of a studio's own sign-in service.
type Issuer struct {
	*keySet
	config IssuerConfig
	parser *jwt.Parser
}

// NewIssuer checks the configuration. The issuer has no keys until it runs.
func NewIssuer(config IssuerConfig) (*Issuer, error) {
	if address, err := url.Parse(config.URL); err != nil || !tamperProof(address) {
		return nil, errors.New("the keys' address must be an https:// URL, or an http:// one on loopback")
	}
	if config.Name == "" || config.Audience == "" || len(config.Scopes) == 0 {
		return nil, errors.New("an issuer needs a name, an audience and a scope")
	}
	for _, scope := range config.Scopes {
		if !slices.Contains(issuerScopes, scope) {
			return nil, fmt.Errorf("an issuer may not sign the scope %q: choose player, backend, authority, deploy or operator", scope)
		}
	}
	for _, name := range config.Types {
		if err := limits.CheckText("a granted room type", name); err != nil {
			return nil, err
		}
	}
	return &Issuer{keySet: newKeySet(config.URL), config: config, parser: jwt.NewParser(
		jwt.WithValidMethods(issuerAlgorithms), jwt.WithExpirationRequired(), jwt.WithLeeway(clockSkew), jwt.WithStrictDecoding(),
	)}, nil
}

// Verify is Key.Verify for a token of either the cluster or the issuer, which
// may be nil. If the issuer's keys are needed and out of reach, the error is an apierr.Unavailable.
func Verify(ctx context.Context, key Key, issuer *Issuer, token string) (Claims, error) {
	if issuer == nil || checkLength(token) != nil {
		return key.Verify(token)
	}
	// The header only picks the checker. Each takes just its own algorithms and keys.
	var p issued
	unchecked, _, err := parser.ParseUnverified(token, &p)
	if err == nil && slices.Contains(issuerAlgorithms, unchecked.Method.Alg()) {
		return issuer.verify(ctx, token)
	}
	claims, err := key.Verify(token)
	if apierr.Is(err, apierr.BadToken) && p.Issuer == issuer.config.Name {
		err = apierr.New(apierr.BadToken, "the token was not signed with a public key of its issuer: have the service sign with RS256 or ES256, not a shared secret")
	}
	return claims, err
}

func (i *Issuer) verify(ctx context.Context, token string) (Claims, error) {
	var p issued
	var refusal error
	scopes := i.config.Scopes
	_, err := i.parser.ParseWithClaims(token, &p, func(t *jwt.Token) (key any, _ error) {
		addressed := slices.Contains(p.Audience, i.config.Audience)
		if !addressed { // a token that was made for another service is at most a player's here
			scopes = []Scope{Player}
			addressed = p.signedInTo(i.config.Audience) && slices.Contains(i.config.Scopes, Player)
		}
		// Before the key is looked for, so that another service's tokens cause no fetch.
		if p.Issuer != i.config.Name || !addressed {
			refusal = apierr.New(apierr.BadToken, "the token is not for this cluster: its iss must be %q and its aud %q", i.config.Name, i.config.Audience)
		} else {
			key, refusal = i.find(ctx, t)
		}
		return key, refusal
	})
	switch {
	case refusal != nil:
		return Claims{}, refusal
	case err != nil:
		return Claims{}, explain(err, p.RegisteredClaims, "its issuer's key")
	}
	return p.claims(scopes, i.config.Types)
}
