package cli

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/process"
	"github.com/roomd-dev/roomd/internal/process/devfile"
	"github.com/roomd-dev/roomd/sdk/client"
)

// Dir is the data folder: the one given, or the default.
func (e *Env) Dir() string { return cmp.Or(e.DataDir, devfile.DefaultDir) }

// Target is a cluster and the token to call it with.
type Target struct {
	Addrs []string // its routers' gRPC addresses
	Token string
	TLS   *tls.Config // nil for plain text
}

func (t Target) options() client.Options {
	return client.Options{Addrs: t.Addrs, Token: t.Token, TLS: t.TLS}
}

// Target finds the cluster that the flags name. With --addr, a data folder
// supplies the token only if it too was given, so that a local token is
// never sent elsewhere by default.
func (e *Env) Target() (Target, error) {
	addrs, err := process.Routers(e.Addr)
	if err != nil {
		return Target{}, err
	}
	token, ok := auth.Normalize(e.Token)
	if !ok && token != "" {
		return Target{}, errors.New("bad token: it holds spaces or characters that no token has")
	}
	config, err := secure.Client(e.TLS, e.TLSCA)
	if err != nil {
		return Target{}, fmt.Errorf("--tls-ca: %w", err)
	}
	if len(addrs) == 0 || (token == "" && e.DataDir != "") {
		dev, err := devfile.Read(e.Dir())
		if err != nil {
			return Target{}, err
		}
		token = cmp.Or(token, dev.AdminToken)
		if len(addrs) == 0 {
			addrs, config = dev.Addrs(), cmp.Or(dev.TLS(), config)
		}
	}
	switch {
	case len(addrs) == 0:
		return Target{}, fmt.Errorf("the cluster in %s has no router running", e.Dir())
	case token == "":
		return Target{}, errors.New("a token is needed: give --token or ROOMD_TOKEN")
	}
	return Target{addrs, token, config}, nil
}
