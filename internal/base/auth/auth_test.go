package auth_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc/metadata"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/limits"
)

const secret = "0123456789abcdef0123456789abcdef"

var later = time.Now().Add(time.Hour).Truncate(time.Second)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func load(t *testing.T, text string) (auth.Key, error) {
	path := filepath.Join(t.TempDir(), "key")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return auth.LoadKey(path)
}

func TestClaimsSurviveSigning(t *testing.T) {
	key := auth.NewKey()
	largest := json.RawMessage(`{"a":"` + strings.Repeat("<", limits.Claims-8) + `"}`)
	want := auth.Claims{Scope: auth.Player, Subject: "a/b.*\n\"é", Types: []string{"tally"}, Custom: largest, Expires: later}
	token := must(key.Sign(want))
	for _, got := range []auth.Claims{must(key.Verify(token)), must(auth.Peek(token))} {
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
}

func TestVerifySaysWhatIsWrong(t *testing.T) {
	key := must(load(t, secret))
	foreign := func(method jwt.SigningMethod, secret any, claims jwt.MapClaims) string {
		return must(jwt.NewWithClaims(method, claims).SignedString(secret))
	}
	good := jwt.MapClaims{"scope": "operator", "exp": later.Unix()}
	must(key.Verify(foreign(jwt.SigningMethodHS256, []byte(secret), good)))
	expired := auth.Claims{Scope: auth.Operator, Expires: time.Now().Add(-time.Minute)}
	for name, c := range map[string]struct {
		token string
		code  apierr.Code
		words string
	}{
		"none given":        {"", apierr.BadToken, "required"},
		"not a JWT":         {"hello", apierr.BadToken, "well-formed"},
		"huge":              {strings.Repeat("a", 1<<20), apierr.BadToken, "limit"},
		"expired":           {must(key.Sign(expired)), apierr.TokenExpired, "expired at"},
		"another cluster's": {must(auth.NewKey().Sign(expired)), apierr.BadToken, "this cluster's key"},
		"unsigned":          {foreign(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, good), apierr.BadToken, "not signed"},
		"HS512":             {foreign(jwt.SigningMethodHS512, []byte(secret), good), apierr.BadToken, "not signed"},
		"no expiry":         {foreign(jwt.SigningMethodHS256, []byte(secret), jwt.MapClaims{"scope": "operator"}), apierr.BadToken, "no expiry"},
		"no scope":          {foreign(jwt.SigningMethodHS256, []byte(secret), jwt.MapClaims{"exp": later.Unix()}), apierr.BadToken, "scope"},
	} {
		if _, err := key.Verify(c.token); !apierr.Is(err, c.code) || !strings.Contains(err.Error(), c.words) {
			t.Errorf("%s: %v, want %v with %q", name, err, c.code, c.words)
		}
	}
	if _, err := (auth.Key{}).Verify(foreign(jwt.SigningMethodHS256, []byte{}, good)); err == nil {
		t.Error("the zero key accepted a token")
	}
}

func TestSignRefusesBadClaims(t *testing.T) {
	for words, claims := range map[string]auth.Claims{
		"actor is empty":   {Scope: auth.Player, Expires: later},
		"limit is 256":     {Scope: auth.Player, Subject: strings.Repeat("a", 257), Expires: later},
		"no expiry":        {Scope: auth.Backend},
		"unknown":          {Scope: "root", Expires: later},
		"JSON object":      {Scope: auth.Backend, Custom: []byte(`[1]`), Expires: later},
		"limit is 4096":    {Scope: auth.Backend, Custom: []byte(`{"a":"` + strings.Repeat("a", limits.Claims) + `"}`), Expires: later},
		"room type is emp": {Scope: auth.Authority, Types: []string{""}, Expires: later},
	} {
		if _, err := auth.NewKey().Sign(claims); !apierr.Is(err, apierr.Invalid) || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
}

func TestGrants(t *testing.T) {
	for _, c := range []struct {
		claims auth.Claims
		want   bool
	}{
		{auth.Claims{Scope: auth.Operator}, true},
		{auth.Claims{Scope: auth.Backend}, true},
		{auth.Claims{Scope: auth.Player}, false},
		{auth.Claims{Scope: auth.Player, Types: []string{"tally", "aren*"}}, false},
		{auth.Claims{Scope: auth.Player, Types: []string{"arena"}}, true},
		{auth.Claims{Scope: auth.Authority, Types: []string{"*"}}, true},
	} {
		if c.claims.Grants("arena") != c.want {
			t.Errorf("%+v: want %v", c.claims, c.want)
		}
	}
}

func TestAKeyFileReadsTheSameFromAnyEditor(t *testing.T) {
	token := must(must(load(t, secret)).Sign(auth.Claims{Scope: auth.Link, Expires: later}))
	path := filepath.Join(t.TempDir(), "saved")
	if err := must(load(t, "\uFEFF "+secret+"\r\n")).Save(path); err != nil {
		t.Fatal(err)
	}
	must(must(auth.LoadKey(path)).Verify(token))
	must(load(t, secret[:16]+"\x00\xe9"+secret[16:]))
	wide := strings.Join(strings.Split(secret+"\r\n", ""), "\x00") + "\x00"
	must(must(load(t, "\xff\xfe"+wide)).Verify(token))
	if _, err := load(t, wide); err == nil || !strings.Contains(err.Error(), "UTF-16 with no byte order mark") {
		t.Errorf("a key in UTF-16 with no mark: %v", err)
	}
	if _, err := load(t, secret[1:]+"\n"); err == nil || !strings.Contains(err.Error(), "at least 32") {
		t.Errorf("a short key: %v", err)
	}
}

func TestAKeyNeverPrints(t *testing.T) {
	key := must(load(t, secret))
	var out strings.Builder
	for _, value := range []any{key, &key, struct{ key auth.Key }{key}} {
		for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q"} {
			fmt.Fprintf(&out, verb, value)
		}
		slog.New(slog.NewJSONHandler(&out, nil)).Info("", "key", value)
	}
	if strings.Contains(out.String(), secret) {
		t.Error(out.String())
	}
}

func TestTheNewestTokenTravels(t *testing.T) {
	sent, _ := metadata.FromOutgoingContext(auth.WithToken(auth.WithToken(t.Context(), "old"), "new"))
	if got := auth.Bearer(metadata.NewIncomingContext(t.Context(), sent)); got != "new" {
		t.Errorf("got %q", got)
	}
}
