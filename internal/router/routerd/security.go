package routerd

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/router"
)

type issuerFlags struct {
	JWKS         string       `help:"Also take the tokens of a sign-in service that publishes its keys here." placeholder:"URL" name:"jwks"`
	JWKSIssuer   string       `help:"The iss of those tokens." placeholder:"NAME" name:"jwks-issuer"`
	JWKSAudience string       `help:"The aud of those tokens. For Keycloak, the id of the game's client." placeholder:"NAME" name:"jwks-audience"`
	JWKSScopes   []auth.Scope `help:"The scopes that the service may sign, separated by commas. Add to player only what its users cannot ask it for." default:"player" name:"jwks-scopes"`
	JWKSTypes    []string     `help:"The room types that its users may join-or-create, separated by commas: * for all, or empty for none." default:"*" name:"jwks-types"`
}

func (f issuerFlags) issuer() (*auth.Issuer, error) {
	if f.JWKS+f.JWKSIssuer+f.JWKSAudience == "" {
		return nil, nil
	}
	if f.JWKS == "" || f.JWKSIssuer == "" || f.JWKSAudience == "" {
		return nil, errors.New("give all of --jwks, --jwks-issuer and --jwks-audience, or none")
	}
	issuer, err := auth.NewIssuer(auth.IssuerConfig{URL: f.JWKS, Name: f.JWKSIssuer, Audience: f.JWKSAudience, Scopes: f.JWKSScopes, Types: f.JWKSTypes})
	if err != nil {
		return nil, fmt.Errorf("--jwks: %w", err)
	}
	return issuer, nil
}

// security makes the keys and certificates of a router's configuration, and
// refuses addresses that they would leave exposed.
func (c *command) security() (cfg router.Config, _ error) {
	secrets, err := c.Resolve()
	if err != nil {
		return cfg, err
	}
	cfg = router.Config{Key: secrets.Key, LinkTLS: secrets.Link, EtcdAccess: secrets.Etcd, NATSAccess: secrets.NATS}
	if err := c.CheckProxy(c.TLSProxy); err != nil {
		return cfg, err
	}
	cfg.Guests = c.Guests
	if cfg.PerAddress, err = c.limits(); err != nil {
		return cfg, err
	}
	if cfg.Issuer, err = c.issuer(); err != nil {
		return cfg, err
	}
	if cfg.TLS, err = c.OpenPublic(c.TLSDir); err != nil {
		return cfg, err
	}
	return cfg, cmp.Or(c.CheckExposure("--grpc", c.GRPC, "--tls-dir", cfg.TLS), c.CheckExposure("--http", c.HTTP, "--tls-dir", cfg.TLS))
}
