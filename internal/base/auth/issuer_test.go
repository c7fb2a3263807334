package auth_test

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/MicahParks/jwkset"
	"github.com/golang-jwt/jwt/v5"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/auth"
)

type studio struct {
	*auth.Issuer
	published atomic.Pointer[jwkset.JWKSMarshal] // nil while it is down
	fetches   atomic.Int32
}

func newStudio(t *testing.T, keys map[string]any) *studio {
	s := new(studio)
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	return s.start(t, server.URL, keys)
}

// newStudioInMemory is for a test on fake time, which a socket would hold up. The test must not be parallel.
func newStudioInMemory(t *testing.T, keys map[string]any) *studio {
	s, network := new(studio), http.DefaultTransport
	http.DefaultTransport = s
	t.Cleanup(func() { http.DefaultTransport = network })
	return s.start(t, "http://127.0.0.1/keys", keys)
}

func (s *studio) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	s.fetches.Add(1)
	_ = json.NewEncoder(w).Encode(s.published.Load())
}

func (s *studio) RoundTrip(req *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	s.ServeHTTP(w, req)
	return w.Result(), nil
}

func (s *studio) start(t *testing.T, url string, keys map[string]any) *studio {
	s.publish(keys)
	s.Issuer = must(auth.NewIssuer(auth.IssuerConfig{URL: url, Name: "studio", Audience: "roomd", Scopes: []auth.Scope{auth.Player}}))
	var running sync.WaitGroup
	running.Go(func() { s.Run(t.Context(), slog.New(slog.DiscardHandler)) })
	t.Cleanup(running.Wait)
	return s
}

func (s *studio) publish(keys map[string]any) {
	set := jwkset.JWKSMarshal{Keys: []jwkset.JWKMarshal{{KTY: "of the future", KID: "odd"}}}
	for id, key := range keys {
		if signer, ok := key.(crypto.Signer); ok {
			key = signer.Public()
		}
		options := jwkset.JWKOptions{Marshal: jwkset.JWKMarshalOptions{Private: true}, Metadata: jwkset.JWKMetadataOptions{KID: id}}
		set.Keys = append(set.Keys, must(jwkset.NewJWKFromKey(key, options)).Marshal())
	}
	s.published.Store(&set)
}

func (s *studio) verify(token string) error {
	_, err := auth.Verify(context.Background(), auth.NewKey(), s.Issuer, token)
	return err
}

func issued(method jwt.SigningMethod, id string, key any, changes jwt.MapClaims) string {
	claims := jwt.MapClaims{"iss": "studio", "aud": []string{"shop", "roomd"}, "sub": "ann", "scope": "player", "exp": later.Unix()}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	token := jwt.NewWithClaims(method, claims)
	token.Header["kid"] = id
	return must(token.SignedString(key))
}

func newEC() *ecdsa.PrivateKey { return must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) }

func TestAnIssuersTokenMustBeRightInEveryPart(t *testing.T) {
	t.Parallel()
	ec, big, small := newEC(), must(rsa.GenerateKey(rand.Reader, 2048)), must(rsa.GenerateKey(rand.Reader, 1024))
	_, ed, _ := ed25519.GenerateKey(nil)
	s := newStudio(t, map[string]any{"ec": ec, "rsa": big, "small": small, "ed": ed, "shared": []byte(secret)})
	with := func(name string, value any) string {
		return issued(jwt.SigningMethodES256, "ec", ec, jwt.MapClaims{name: value})
	}
	for name, c := range map[string]struct{ token, refusal string }{
		"ES256":                    {with("aud", "roomd"), ""},
		"RS256":                    {issued(jwt.SigningMethodRS256, "rsa", big, nil), ""},
		"PS256":                    {issued(jwt.SigningMethodPS256, "rsa", big, nil), ""},
		"EdDSA":                    {issued(jwt.SigningMethodEdDSA, "ed", ed, nil), ""},
		"a clock a little ahead":   {with("nbf", time.Now().Add(10*time.Second).Unix()), ""},
		"another issuer":           {with("iss", "other"), "not for this cluster"},
		"no issuer":                {with("iss", nil), "not for this cluster"},
		"another audience":         {with("aud", "shop"), "not for this cluster"},
		"no audience":              {with("aud", nil), "not for this cluster"},
		"no expiry":                {with("exp", nil), "no expiry"},
		"expired":                  {with("exp", time.Now().Add(-time.Hour).Unix()), "expired at"},
		"no actor":                 {with("sub", nil), "the actor"},
		"an operator":              {with("scope", "operator"), "may sign only"},
		"a link":                   {with("scope", "link"), "may sign only"},
		"no kid":                   {issued(jwt.SigningMethodES256, "", ec, nil), "no kid"},
		"another key":              {issued(jwt.SigningMethodES256, "ec", newEC(), nil), "not signed"},
		"a key of another kind":    {issued(jwt.SigningMethodES256, "rsa", ec, nil), "not signed"},
		"a weak key":               {issued(jwt.SigningMethodRS256, "small", small, nil), "no usable key"},
		"no signature":             {issued(jwt.SigningMethodNone, "ec", jwt.UnsafeAllowNoneSignatureType, nil), "not signed"},
		"a published secret":       {issued(jwt.SigningMethodHS256, "shared", []byte(secret), nil), "not a shared secret"},
		"a public key as a secret": {issued(jwt.SigningMethodHS256, "rsa", must(x509.MarshalPKIXPublicKey(big.Public())), nil), "not signed"},
	} {
		if err := s.verify(c.token); (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s: %v, want %q", name, err, c.refusal)
		}
	}
}

func TestKeysRotateAndOutlastAnOutage(t *testing.T) { synctest.Test(t, rotateKeys) }

func rotateKeys(t *testing.T) {
	old, fresh := newEC(), newEC()
	oldToken, freshToken := issued(jwt.SigningMethodES256, "old", old, nil), issued(jwt.SigningMethodES256, "fresh", fresh, nil)
	s := newStudioInMemory(t, map[string]any{"old": old})
	must(0, s.verify(oldToken))

	s.published.Store(nil)
	if err := s.verify(freshToken); !apierr.Is(err, apierr.Unavailable) {
		t.Errorf("an unknown key during an outage: %v", err)
	}
	must(0, s.verify(oldToken))

	s.publish(map[string]any{"fresh": fresh})
	before, start := s.fetches.Load(), time.Now()
	var players sync.WaitGroup
	for range 50 {
		players.Go(func() {
			if err := s.verify(freshToken); err != nil {
				t.Error(err)
			}
		})
	}
	players.Wait()
	if fetches, took := s.fetches.Load()-before, time.Since(start); int(fetches) > 2+int(took.Seconds()) {
		t.Errorf("%d fetches in %s", fetches, took)
	}
	if err := s.verify(oldToken); !apierr.Is(err, apierr.BadToken) {
		t.Errorf("a withdrawn key: %v", err)
	}
}

func TestAnUnsafeIssuerIsRefused(t *testing.T) {
	player := []auth.Scope{auth.Player}
	for want, config := range map[string]auth.IssuerConfig{
		"https://":             {URL: "http://studio.example/keys", Name: "a", Audience: "b", Scopes: player},
		"an audience":          {URL: "https://studio.example/keys", Name: "a", Scopes: player},
		`sign the scope "link`: {URL: "https://studio.example/keys", Name: "a", Audience: "b", Scopes: []auth.Scope{auth.Player, auth.Link}},
	} {
		if _, err := auth.NewIssuer(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v, want %q", config, err, want)
		}
	}
}
