package auth

import (
	"encoding/base64"
	"slices"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/roomd-dev/roomd/internal/base/apierr"
)

const seedClaims = `{"sub":"ann","exp":4102444800,"nbf":1,"scope":"player","types":["a","*"],"custom":{"rank":3}}`

func signRaw(key Key, claims string) string {
	encode := base64.RawURLEncoding.EncodeToString
	signed := encode([]byte(`{"alg":"HS256"}`)) + "." + encode([]byte(claims))
	signature, _ := jwt.SigningMethodHS256.Sign(signed, []byte((*key.secrets.Load())[0]))
	return signed + "." + encode(signature)
}

func FuzzOnlyTheTokenThatWasSignedPasses(f *testing.F) {
	key := NewKey()
	key.secrets.Store(&[]string{"the same in every process of a fuzz run"})
	genuine := signRaw(key, seedClaims)
	f.Add(genuine)
	f.Add(genuine[:len(genuine)-43])
	f.Fuzz(func(t *testing.T, token string) {
		_, _ = Peek(token)
		_, err := key.Verify(token)
		if (err == nil) != (token == genuine) || err != nil && !apierr.Is(err, apierr.BadToken) {
			t.Fatalf("got %v", err)
		}
	})
}

func FuzzSignedClaimsAreRefusedOrSound(f *testing.F) {
	key := NewKey()
	f.Add(seedClaims)
	f.Add(`{"exp":1e18,"scope":"backend","custom":null}`)
	f.Fuzz(func(t *testing.T, text string) {
		claims, err := key.Verify(signRaw(key, text))
		if err != nil {
			if !apierr.Is(err, apierr.BadToken) && !apierr.Is(err, apierr.TokenExpired) {
				t.Fatalf("an error of no known kind: %v", err)
			}
			return
		}
		if claims.Expires.Before(time.Now().Add(-time.Minute)) || claims.Scope == Player && claims.Subject == "" {
			t.Fatalf("it took %+v", claims)
		}
		if peeked, err := Peek(signRaw(key, text)); err != nil || peeked.Subject != claims.Subject || peeked.Scope != claims.Scope || !slices.Equal(peeked.Types, claims.Types) {
			t.Fatalf("Verify gave %+v, and Peek %+v, %v", claims, peeked, err)
		}
	})
}
