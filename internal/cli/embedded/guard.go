package embedded

import (
	"context"
	"crypto/rand"
	"errors"
	"net/url"
	"path/filepath"

	"github.com/nats-io/nats-server/v2/server"
	"go.etcd.io/etcd/api/v3/authpb"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver"

	"github.com/roomd-dev/roomd/internal/base/secure"
)

// Guard makes a store ask for mutual TLS and a password, as one in production would.
type Guard struct {
	// TLSDir is laid out as a secure.Folder. Its authority signs for clients too.
	TLSDir         string
	User, Password string
}

func (g *Guard) files() (cert, key, ca string) {
	return filepath.Join(g.TLSDir, secure.CertFile), filepath.Join(g.TLSDir, secure.KeyFile), filepath.Join(g.TLSDir, secure.CAFile)
}

func (g *Guard) configureEtcd(config *embed.Config) {
	if g == nil {
		return
	}
	info := &config.ClientTLSInfo
	info.CertFile, info.KeyFile, info.TrustedCAFile = g.files()
	info.ClientCertAuth = true
	config.ListenClientUrls[0].Scheme = "https"
	// With HTTP on the same port, gRPC runs inside an HTTP handler, and Close can wait for ever.
	config.ListenClientHttpUrls = []url.URL{{Scheme: "https", Host: "127.0.0.1:0"}}
}

// enableEtcdAuth turns logins on, with a user who may touch only roomd's keys.
func (g *Guard) enableEtcdAuth(s *etcdserver.EtcdServer) error {
	if g == nil || s.AuthStore().IsAuthEnabled() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	var errs []error
	note := func(_ any, err error) { errs = append(errs, err) }
	for user, password := range map[string]string{"root": rand.Text(), g.User: g.Password} {
		note(s.UserAdd(ctx, &etcdserverpb.AuthUserAddRequest{Name: user, Password: password}))
		note(s.RoleAdd(ctx, &etcdserverpb.AuthRoleAddRequest{Name: user}))
		note(s.UserGrantRole(ctx, &etcdserverpb.AuthUserGrantRoleRequest{User: user, Role: user}))
	}
	note(s.RoleGrantPermission(ctx, &etcdserverpb.AuthRoleGrantPermissionRequest{
		Name: g.User, Perm: &authpb.Permission{PermType: authpb.Permission_READWRITE, Key: []byte("/roomd/"), RangeEnd: []byte("/roomd0")},
	}))
	note(s.AuthEnable(ctx, &etcdserverpb.AuthEnableRequest{}))
	return errors.Join(errs...)
}

func (g *Guard) configureNATS(options *server.Options) (err error) {
	if g == nil {
		return nil
	}
	cert, key, ca := g.files()
	options.Username, options.Password, options.TLSVerify = g.User, g.Password, true
	options.TLSTimeout, options.AuthTimeout = startTimeout.Seconds(), startTimeout.Seconds()
	options.TLSConfig, err = server.GenTLSConfig(&server.TLSConfigOpts{CertFile: cert, KeyFile: key, CaFile: ca, Verify: true})
	return err
}
