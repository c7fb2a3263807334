package secure

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newAuthority(life time.Duration) *Authority { return must(NewAuthority(time.Now().Add(life))) }

func issue(t *testing.T, a *Authority, name string) string {
	dir := t.TempDir()
	return must(dir, a.Issue(dir, name))
}

// gather writes to dir's file what that file holds in each of the other folders.
func gather(dir, file string, from ...string) string {
	var text []byte
	for _, other := range from {
		text = append(text, must(os.ReadFile(filepath.Join(other, file)))...)
	}
	return must(dir, os.WriteFile(filepath.Join(dir, file), text, 0o600))
}

func handshake(server *Folder, client *tls.Config) error {
	listener := must(tls.Listen("tcp", "127.0.0.1:0", server.Server("h2")))
	defer listener.Close()
	served := make(chan error, 1)
	go func() {
		conn := must(listener.Accept())
		defer conn.Close()
		served <- conn.(*tls.Conn).Handshake()
	}()
	conn := tls.Client(must(net.Dial("tcp", listener.Addr().String())), client)
	defer conn.Close()
	_, err := io.ReadAll(conn)
	return errors.Join(err, <-served)
}

func TestAFolderThatCannotWorkIsRefused(t *testing.T) {
	a := newAuthority(time.Hour)
	for want, c := range map[string]struct {
		dir string
		use Use
	}{
		"tls.crt":                       {t.TempDir(), Public},
		"there is no ca.crt":            {t.TempDir(), Store},
		"not a certificate and its key": {gather(issue(t, a, "a"), KeyFile, issue(t, a, "a")), Public},
		"expired":                       {issue(t, newAuthority(-time.Minute), "a"), Public},
		"not roomd-link":                {issue(t, a, "a"), Link},
		"holds no certificate":          {gather(issue(t, a, LinkName), CAFile), Link},
		"unknown authority":             {gather(issue(t, a, LinkName), CAFile, issue(t, newAuthority(time.Hour), "a")), Link},
	} {
		if _, err := Open(c.dir, c.use); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if got := must(Open(gather(t.TempDir(), CAFile, issue(t, a, "a")), Store)).Client(); got.RootCAs == nil {
		t.Error("a store's folder with only an authority does not trust it")
	}
}

func TestALinkRefusesTheSameAuthoritysOtherCertificates(t *testing.T) {
	a := newAuthority(time.Hour)
	link, other := must(Open(issue(t, a, LinkName), Link)), issue(t, a, "payroll")
	must(0, handshake(link, link.Client()))
	asRouter := must(Open(other, Store)).Client()
	asRouter.ServerName = LinkName
	for _, err := range []error{handshake(link, asRouter), handshake(must(Open(other, Public)), link.Client())} {
		if err == nil || !strings.Contains(err.Error(), "not roomd-link") {
			t.Errorf("got %v", err)
		}
	}
}

func TestLinksWorkAtEachStepOfAChangeOfAuthority(t *testing.T) {
	old, fresh := issue(t, newAuthority(time.Hour), LinkName), issue(t, newAuthority(time.Hour), LinkName)
	var ends [2]*Folder
	for i := range ends {
		ends[i] = must(Open(gather(gather(gather(t.TempDir(), CAFile, old), CertFile, old), KeyFile, old), Link))
	}
	for _, step := range []func(dir string){
		func(dir string) { gather(dir, CAFile, old, fresh) },
		func(dir string) { gather(gather(dir, CertFile, fresh), KeyFile, fresh) },
		func(dir string) { gather(dir, CAFile, fresh) },
	} {
		for _, end := range ends {
			if step(end.dir); !must(end.Reload()) || must(end.Reload()) {
				t.Error("a change must be reported once")
			}
			must(0, errors.Join(handshake(ends[0], ends[1].Client()), handshake(ends[1], ends[0].Client())))
		}
	}
	stale := must(Open(gather(old, CAFile, old, fresh), Link))
	if handshake(ends[0], stale.Client()) == nil {
		t.Error("the old authority is still trusted")
	}
}

func TestALoginNeverPrints(t *testing.T) {
	access := Access{Login: NewLogin("ann:sword:fish")}
	if user, password := access.Login.Reveal(); user != "ann" || password != "sword:fish" {
		t.Errorf("got %q and %q", user, password)
	}
	for _, verb := range []string{"%v", "%+v", "%#v", "%s"} {
		if text := fmt.Sprintf(verb, access); strings.Contains(text, "sword") {
			t.Error(text)
		}
	}
}
