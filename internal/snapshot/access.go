package snapshot

import (
	"errors"
	"net/url"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/roomd-dev/roomd/internal/base/secure"
)

func withAccess(access secure.Access) nats.Option {
	return func(o *nats.Options) error {
		o.Secure, o.TLSConfig = access.TLS != nil, access.TLS
		if user, secret := access.Login.Reveal(); user == "" {
			o.Token = secret
		} else {
			o.User, o.Password = user, secret
		}
		return nil
	}
}

// checkLogins refuses URLs whose password would be misread. Part of it would
// be taken for a host, and so be looked up and quoted in errors.
func checkLogins(addrs []string) error {
	listed := strings.Join(addrs, ",")
	if !strings.Contains(listed, "@") {
		return nil
	}
	for addr := range strings.SplitSeq(listed, ",") {
		if !strings.Contains(addr, "://") {
			addr = "nats://" + addr
		}
		if u, err := url.Parse(addr); err != nil || u.User == nil || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
			return errors.New("reach NATS: if one address holds a login, each must be a URL with its login escaped: " +
				"or give the login in ROOMD_NATS_LOGIN or --nats-login-file")
		}
	}
	return nil
}

// redacted lists addresses without the credentials that a NATS URL may hold.
func redacted(addrs []string) string {
	shown := make([]string, len(addrs))
	for i, addr := range addrs {
		shown[i] = addr[strings.LastIndex(addr, "@")+1:]
	}
	return strings.Join(shown, ",")
}
