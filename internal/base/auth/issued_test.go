package auth_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha1"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"log/slog"
	"maps"
	"math/big"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"github.com/roomd-dev/roomd/internal/base/auth"
)

func follow(t *testing.T, jwks string, config auth.IssuerConfig) *auth.Issuer {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, jwks) }))
	t.Cleanup(server.Close)
	config.URL = server.URL
	issuer := must(auth.NewIssuer(config))
	var running sync.WaitGroup
	running.Go(func() { issuer.Run(t.Context(), slog.New(slog.DiscardHandler)) })
	t.Cleanup(running.Wait)
	return issuer
}

// outcome puts a token's rights, or its refusal, in one line.
func outcome(c auth.Claims, err error) string {
	if err != nil {
		return "refused: " + err.Error()
	}
	text := fmt.Sprint(c.Scope, " ", c.Subject, " ", c.Types)
	if c.Create {
		text += " create"
	}
	return strings.TrimSpace(text + " " + string(c.Custom))
}

func matches(got, want string) bool {
	cause, refused := strings.CutPrefix(want, "refused: ")
	return got == want || refused && strings.HasPrefix(got, "refused: ") && strings.Contains(got, cause)
}

func TestTheTokensOfWellKnownServices(t *testing.T) {
	t.Parallel()
	type claims = jwt.MapClaims
	encode := base64.RawURLEncoding.EncodeToString
	rsaKey, ecKey := must(rsa.GenerateKey(rand.Reader, 2048)), newEC()
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	cert := must(x509.CreateCertificate(rand.Reader, template, template, rsaKey.Public(), rsaKey))
	thumb, point := sha1.Sum(cert), must(ecKey.PublicKey.Bytes())
	public := fmt.Sprintf(`"kty":"RSA","e":"AQAB","n":%q`, encode(rsaKey.N.Bytes()))
	certified := fmt.Sprintf(`%s,"x5c":[%q]`, public, base64.StdEncoding.EncodeToString(cert))

	type token struct {
		changes claims
		want    string
	}
	for name, service := range map[string]struct {
		keys, audience string
		user           claims
		tokens         map[string]token
	}{
		"Firebase": {
			keys: `{"kid":"k","alg":"RS256","use":"sig",` + public + `}`, audience: "my-game",
			user: claims{
				"iss": "https://securetoken.google.com/my-game", "aud": "my-game", "sub": "u1", "user_id": "u1", "auth_time": 1, "name": "Änn",
				"firebase": claims{"identities": claims{}, "sign_in_provider": "anonymous"},
			},
			tokens: map[string]token{
				"a user": {nil, "player u1 [*]"},
				// Every project's tokens are signed with the same keys.
				"another project's": {claims{"iss": "https://securetoken.google.com/other", "aud": "other"}, "refused: not for this cluster"},
			},
		},
		"Supabase": {
			keys:     fmt.Sprintf(`{"kid":"k","alg":"ES256","use":"sig","kty":"EC","crv":"P-256","ext":true,"key_ops":["verify"],"x":%q,"y":%q}`, encode(point[1:33]), encode(point[33:])),
			audience: "authenticated",
			user: claims{
				"iss": "https://ref.supabase.co/auth/v1", "aud": "authenticated", "sub": "u1", "role": "authenticated", "aal": "aal1", "is_anonymous": false,
				"amr": []claims{{"method": "password", "timestamp": 1}}, "user_metadata": claims{"scope": "backend", "create": true},
			},
			tokens: map[string]token{
				"a user":                    {nil, "player u1 [*]"},
				"an anonymous user":         {claims{"is_anonymous": true}, "player u1 [*]"},
				"a large profile":           {claims{"user_metadata": claims{"about": strings.Repeat("a", 11<<10)}}, "player u1 [*]"},
				"too large a profile":       {claims{"user_metadata": claims{"about": strings.Repeat("a", 12<<10)}}, "refused: 16384"},
				"the anon key":              {claims{"iss": "supabase", "aud": nil, "sub": nil, "role": "anon"}, "refused: not for this cluster"},
				"an anon key with a sub":    {claims{"role": "anon"}, "refused: not a user's"},
				"a service key with an aud": {claims{"sub": nil, "role": "service_role"}, "refused: not a user's"},
			},
		},
		"Auth0": {
			// An older tenant's x5t encodes the thumbprint's hex digits, not its bytes.
			keys:     fmt.Sprintf(`{"kid":"k","alg":"RS256","use":"sig",%s,"x5t":%q}`, certified, encode(fmt.Appendf(nil, "%X", thumb))),
			audience: "https://play.example.com",
			user: claims{
				"iss": "https://tenant.auth0.com/", "aud": []string{"https://play.example.com", "https://tenant.auth0.com/userinfo"},
				"sub": "auth0|123", "azp": "app", "scope": "openid profile email", "permissions": []string{},
			},
			tokens: map[string]token{
				"a user":                {nil, "player auth0|123 [*]"},
				"for another API":       {claims{"aud": "https://shop.example.com", "azp": "https://play.example.com"}, "refused: not for this cluster"},
				"a program":             {claims{"sub": "app@clients", "gty": "client-credentials", "scope": nil}, "refused: not a user's"},
				"a program by RFC 9068": {claims{"sub": "app@clients", "client_id": "app", "scope": "read:scores"}, "refused: not a user's"},
				"a backend":             {claims{"sub": "app@clients", "gty": "client-credentials", "scope": "read:scores backend"}, "backend app@clients []"},
			},
		},
		"Keycloak": {
			keys: fmt.Sprintf(`{"kid":"enc","alg":"RSA-OAEP","use":"enc",%[1]s},{"kid":"k","alg":"RS256","use":"sig",%[1]s,"x5t":%q}`,
				certified, encode(thumb[:])),
			audience: "game",
			user: claims{
				"iss": "https://login.example.com/realms/studio", "aud": "account", "azp": "game", "typ": "Bearer", "sub": "u1", "nbf": 0,
				"scope": "openid email profile", "realm_access": claims{"roles": []string{"offline_access"}},
			},
			tokens: map[string]token{
				"a user":                  {nil, "player u1 [*]"},
				"a user with no roles":    {claims{"aud": nil}, "player u1 [*]"},
				"a user with more roles":  {claims{"aud": []string{"shop", "account"}}, "player u1 [*]"},
				"an ID token":             {claims{"aud": "game", "typ": "ID", "scope": nil}, "player u1 [*]"},
				"a refresh token":         {claims{"typ": "Refresh"}, "refused: not for this cluster"},
				"another client's":        {claims{"azp": "shop"}, "refused: not for this cluster"},
				"a backend by azp alone":  {claims{"scope": "profile backend"}, "player u1 [*]"},
				"a backend with a mapper": {claims{"aud": []string{"game", "account"}, "azp": "payouts", "scope": "profile backend"}, "backend u1 []"},
			},
		},
	} {
		issuer := follow(t, `{"keys":[`+service.keys+`]}`, auth.IssuerConfig{
			Name: service.user["iss"].(string), Audience: service.audience, Scopes: []auth.Scope{auth.Player, auth.Backend}, Types: []string{"*"},
		})
		for kind, c := range service.tokens {
			all := claims{"scope": nil}
			maps.Copy(all, service.user)
			maps.Copy(all, c.changes)
			token := issued(jwt.SigningMethodRS256, "k", rsaKey, all)
			if name == "Supabase" {
				token = issued(jwt.SigningMethodES256, "k", ecKey, all)
			}
			verified, err := auth.Verify(t.Context(), auth.NewKey(), issuer, token)
			if got := outcome(verified, err); !matches(got, c.want) {
				t.Errorf("%s, %s: %s, want %s", name, kind, got, c.want)
			}
			if peeked, peekErr := auth.Peek(token); err == nil && (peekErr != nil || peeked.Subject != verified.Subject || !peeked.Issued) {
				t.Errorf("%s, %s: Peek gives %+v, %v", name, kind, peeked, peekErr)
			}
		}
	}
}

func TestAnIssuersTokenGetsOnlyWhatTheOperatorAllows(t *testing.T) {
	t.Parallel()
	key := newEC()
	point, encode := must(key.PublicKey.Bytes()), base64.RawURLEncoding.EncodeToString
	jwks := fmt.Sprintf(`{"keys":[{"kid":"k","kty":"EC","crv":"P-256","x":%q,"y":%q}]}`, encode(point[1:33]), encode(point[33:]))
	issuer := func(types []string, scopes ...auth.Scope) *auth.Issuer {
		return follow(t, jwks, auth.IssuerConfig{Name: "studio", Audience: "roomd", Scopes: scopes, Types: types})
	}
	plain, narrow := issuer([]string{"*"}, auth.Player), issuer([]string{"duel", "lobby"}, auth.Player)
	trusted, backends := issuer([]string{"*"}, auth.Operator, auth.Backend, auth.Authority, auth.Player), issuer([]string{"*"}, auth.Backend)
	for _, c := range []struct {
		issuer       *auth.Issuer
		claims, want string
	}{
		{plain, ``, "player ann [*]"},
		{plain, `"scope":""`, "player ann [*]"},
		{plain, `"scope":null`, "player ann [*]"},
		{plain, `"scope":{"operator":true}`, "player ann [*]"},
		{plain, `"scope":["openid","profile"]`, "player ann [*]"},
		{plain, `"scope":"openid player"`, "player ann [*]"},
		{plain, `"scope":"openid operator backend link"`, "player ann [*]"},
		{plain, `"scope":["operator"]`, "player ann [*]"},
		{plain, `"scope":"operator"`, "refused: may sign only"},
		{plain, `"scope":"player"`, "player ann []"},
		{plain, `"scope":"player","types":["duel"],"create":true,"custom":{"rank":3}`, `player ann [duel] create {"rank":3}`},
		{plain, `"scope":"openid player","types":["duel"],"create":true`, "player ann [duel] create"},
		{plain, `"scope":"openid player","types":[]`, "player ann []"},
		{plain, `"scope":"openid player","create":true`, "player ann [*]"},
		{plain, `"scope":"openid player","types":"duel"`, "refused: types must be a list"},
		{plain, `"types":["duel",""],"create":true,"custom":{"rank":3}`, `player ann [duel] {"rank":3}`},
		{plain, `"types":"premium","create":["posts"],"custom":"blue"`, "player ann [*]"},
		{plain, `"types":[1],"create":1,"custom":null,"jti":7,"iat":"today"`, "player ann [*]"},
		{plain, `"SUB":"bob","Scope":"player","Types":["*"],"Create":true`, "player ann [*]"},
		{plain, `"sub":"guest-` + strings.Repeat("a", 30) + `"`, "refused: is a guest's"},
		{plain, `"scope":"guest"`, "player ann [*]"},
		{narrow, ``, "player ann [duel lobby]"},
		{narrow, `"scope":"openid player"`, "player ann [duel lobby]"},
		{narrow, `"types":["*"]`, "player ann [duel lobby]"},
		{narrow, `"types":["ranked","duel"]`, "player ann [duel]"},
		{narrow, `"scope":"player","types":["ranked"]`, "player ann [ranked]"},
		{trusted, `"scope":"openid"`, "player ann [*]"},
		{trusted, `"scope":"operator"`, "operator ann []"},
		{trusted, `"scope":"openid operator deploy"`, "operator ann []"},
		{trusted, `"scope":["openid","backend","backend"]`, "backend ann []"},
		{trusted, `"scope":"openid authority"`, "authority ann []"},
		{trusted, `"scope":"operator player"`, "player ann [*]"},
		{trusted, `"scope":"backend operator"`, "refused: only one of them"},
		{trusted, `"scope":"read:operator Operator a,operator a\toperator"`, "player ann [*]"},
		{trusted, `"scope":["openid operator"],"scp":"operator","permissions":["operator"],"role":"operator"`, "player ann [*]"},
		{backends, `"scope":"openid"`, "refused: may sign only"},
	} {
		// Signed as text, to keep the claims' order.
		payload := fmt.Sprintf(`{"iss":"studio","aud":"roomd","sub":"ann","exp":%d%s}`, later.Unix(), strings.TrimSuffix(","+c.claims, ","))
		signed := encode([]byte(`{"alg":"ES256","kid":"k"}`)) + "." + encode([]byte(payload))
		token := signed + "." + encode(must(jwt.SigningMethodES256.Sign(signed, key)))
		if got := outcome(auth.Verify(t.Context(), auth.NewKey(), c.issuer, token)); !matches(got, c.want) {
			t.Errorf("%s: %s, want %s", c.claims, got, c.want)
		}
	}
}
