package secure

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// The folders that WriteStores makes. Routers and hosts get the first two.
const (
	EtcdClientDir = "etcd"
	NATSClientDir = "nats"
	EtcdNodeDir   = "etcd-node"
	NATSNodeDir   = "nats-node"
)

// LoginFile is in each client's folder.
const LoginFile = "login"

const storeUser = "roomd"

// WriteStores makes certificates and logins for an etcd and a NATS whose nodes
// have these names. Each store has an authority of its own.
func WriteStores(dir string, expires time.Time, etcdNodes, natsNodes []string) error {
	etcd, etcdErr := NewAuthority(expires)
	nats, natsErr := NewAuthority(expires)
	if err := errors.Join(etcdErr, natsErr); err != nil {
		return err
	}
	// NATS would read a password that starts with a digit as a number.
	natsPassword := "N" + rand.Text()
	write := func(folder, name string, data []byte) error {
		return errors.Join(os.MkdirAll(filepath.Join(dir, folder), 0o700), os.WriteFile(filepath.Join(dir, folder, name), data, 0o600))
	}
	// etcd uses a certificate's common name as the user, and to distinguish peers from clients.
	// NATS's clients get no certificate, so none can pass for a node.
	return errors.Join(
		etcd.Issue(filepath.Join(dir, EtcdNodeDir), "etcd", append([]string{"localhost", "127.0.0.1"}, etcdNodes...)...),
		write(EtcdNodeDir, "root-password", []byte(rand.Text())),
		etcd.Issue(filepath.Join(dir, EtcdClientDir), "roomd-client"),
		write(EtcdClientDir, LoginFile, fmt.Appendf(nil, "%s:%s", storeUser, rand.Text())),
		nats.Issue(filepath.Join(dir, NATSNodeDir), "nats", append([]string{"localhost", "127.0.0.1"}, natsNodes...)...),
		write(NATSNodeDir, "password", []byte(natsPassword)),
		write(NATSClientDir, CAFile, nats.pem()),
		write(NATSClientDir, LoginFile, fmt.Appendf(nil, "%s:%s", storeUser, natsPassword)),
	)
}
