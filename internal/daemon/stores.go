package daemon

import (
	"fmt"
	"os"
	"strings"

	"github.com/roomd-dev/roomd/internal/secure"
)

// StoreFlags say how to be let in to etcd and NATS. A login has no flag of its
// own, since every user of a machine can read a command line.
type StoreFlags struct {
	EtcdTLSDir    string `help:"Reach etcd with TLS, by this folder's ca.crt and any tls.crt and tls.key." placeholder:"DIR" name:"etcd-tls-dir"`
	NATSTLSDir    string `help:"Reach NATS with TLS, by this folder's ca.crt and any tls.crt and tls.key." placeholder:"DIR" name:"nats-tls-dir"`
	EtcdLoginFile string `help:"File that holds USER:PASSWORD for etcd. Or set ROOMD_ETCD_LOGIN to that." placeholder:"FILE"`
	NATSLoginFile string `help:"File that holds USER:PASSWORD or a token for NATS. Or set ROOMD_NATS_LOGIN to that." placeholder:"FILE" name:"nats-login-file"`

	watched []watched
}

// Access reads the files that the flags name.
func (f *StoreFlags) Access() (etcd, nats secure.Access, err error) {
	if etcd, err = f.access("etcd", f.EtcdTLSDir, f.EtcdLoginFile); err == nil {
		nats, err = f.access("nats", f.NATSTLSDir, f.NATSLoginFile)
	}
	return etcd, nats, err
}

func (f *StoreFlags) access(store, dir, loginFile string) (none secure.Access, _ error) {
	folder, err := f.open("--"+store+"-tls-dir", dir, secure.Store)
	if err != nil {
		return none, err
	}
	flag, variable := "--"+store+"-login-file", "ROOMD_"+strings.ToUpper(store)+"_LOGIN"
	login := strings.TrimSpace(os.Getenv(variable))
	if loginFile != "" {
		if login != "" {
			return none, fmt.Errorf("give only one of %s and %s", flag, variable)
		}
		if login, err = secure.ReadFile(loginFile); err != nil {
			return none, fmt.Errorf("%s: %w", flag, err)
		} else if login == "" {
			return none, fmt.Errorf("%s: %s is empty", flag, loginFile)
		}
	}
	return secure.Access{TLS: folder.Client(), Login: secure.NewLogin(login)}, nil
}

// open reads a folder of certificates, and notes it for Serve to reload.
func (f *StoreFlags) open(flag, dir string, use secure.Use) (*secure.Folder, error) {
	folder, err := secure.Open(dir, use)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	if folder != nil {
		f.watched = append(f.watched, watched{flag: flag, reload: folder.Reload})
	}
	return folder, nil
}
