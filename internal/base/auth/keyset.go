package auth

import (
	"context"
	"crypto/rsa"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/MicahParks/jwkset"
	"github.com/MicahParks/keyfunc/v3"
	"github.com/golang-jwt/jwt/v5"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/base/task"
)

const (
	// Keys are fetched every refreshEvery, and for an unknown key id, but fetchGap apart at least.
	refreshEvery = time.Minute
	fetchGap     = time.Second
	fetchTimeout = 5 * time.Second

	maxKeySetBytes = 1 << 20
	maxRedirects   = 3
	minRSABits     = 2048
)

// keySet follows a JWKS. keyfunc's own fetching is not used: it bounds no
// answer, and cannot tell a key that is unknown from an issuer that is down.
type keySet struct {
	url    string
	keys   keyfunc.Keyfunc
	wanted task.Signal
	next   atomic.Pointer[fetch] // one that has not begun
}

type fetch struct {
	done chan struct{}
	err  error
}

func newKeySet(url string) *keySet {
	s := &keySet{url: url, wanted: task.NewSignal()}
	s.keys, _ = keyfunc.New(keyfunc.Options{Storage: jwkset.NewMemoryStorage()}) // fails only without storage
	s.next.Store(&fetch{done: make(chan struct{})})
	return s
}

// tamperProof reports whether nobody on the way could swap the keys.
func tamperProof(u *url.URL) bool {
	return u.Scheme == "https" && u.Host != "" || u.Scheme == "http" && secure.IsLoopback(u.Hostname())
}

// Run keeps the keys fresh until ctx ends. While the issuer is down, the last ones stay.
func (s *keySet) Run(ctx context.Context, log *slog.Logger) {
	for failing := false; ctx.Err() == nil; {
		f := s.next.Swap(&fetch{done: make(chan struct{})})
		f.err = s.fetch(ctx)
		close(f.done)
		if f.err != nil && !failing && ctx.Err() == nil {
			log.Warn("cannot fetch the issuer's keys; keeping those it had", "error", f.err)
		} else if f.err == nil && failing {
			log.Info("fetched the issuer's keys")
		}
		failing = f.err != nil
		task.Sleep(ctx, fetchGap)
		task.Receive(ctx, s.wanted, refreshEvery-fetchGap)
	}
}

// find returns a token's key. For one that it lacks it waits for a fetch, which all callers share.
func (s *keySet) find(ctx context.Context, token *jwt.Token) (any, error) {
	if id, _ := token.Header["kid"].(string); id == "" {
		return nil, apierr.New(apierr.BadToken, "the token's header has no kid to name its key")
	}
	key, err := s.keys.Keyfunc(token)
	if errors.Is(err, jwkset.ErrKeyNotFound) {
		if !s.refresh(ctx) {
			return nil, apierr.New(apierr.Unavailable, "the router cannot fetch the keys of the token's issuer")
		}
		key, err = s.keys.Keyfunc(token)
	}
	if err != nil {
		return nil, apierr.New(apierr.BadToken, "the token's issuer publishes no usable key with its kid and alg")
	}
	return key, nil
}

func (s *keySet) refresh(ctx context.Context) bool {
	f := s.next.Load()
	s.wanted.Raise()
	_, done := task.Receive(ctx, f.done, fetchGap+fetchTimeout)
	return done && f.err == nil
}

var fetcher = &http.Client{Timeout: fetchTimeout, CheckRedirect: func(req *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects || req.URL.Scheme != "https" {
		return fmt.Errorf("it redirects more than %d times, or not to https", maxRedirects)
	}
	return nil
}}

func (s *keySet) fetch(ctx context.Context) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url, nil)
	if err != nil {
		return errors.Unwrap(err) // without the URL, which may hold a secret
	}
	req.Close = true
	resp, err := fetcher.Do(req)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("it answers with status %d", resp.StatusCode)
	}
	var set jwkset.JWKSMarshal
	if err := json.NewDecoder(io.LimitReader(resp.Body, maxKeySetBytes)).Decode(&set); err != nil || set.Keys == nil {
		return fmt.Errorf("its answer is not a JWKS of at most %d bytes", maxKeySetBytes)
	}
	return s.keys.Storage().KeyReplaceAll(ctx, signingKeys(set))
}

// signingKeys skips the keys that are not fit for signing, so that one odd key does not lock every player out.
func signingKeys(set jwkset.JWKSMarshal) (keys []jwkset.JWK) {
	for _, published := range set.Keys {
		// Only the key itself is used. Some of Auth0's keys have a thumbprint that does not match their certificate.
		published.X5C, published.X5T, published.X5TS256, published.X5U = nil, "", "", ""
		key, err := jwkset.NewJWKFromMarshal(published, jwkset.JWKMarshalOptions{}, jwkset.JWKValidateOptions{})
		if err != nil || published.KTY == jwkset.KtyOct || published.USE == jwkset.UseEnc {
			continue
		}
		if public, isRSA := key.Key().(*rsa.PublicKey); !isRSA || public.N.BitLen() >= minRSABits {
			keys = append(keys, key)
		}
	}
	return keys
}
