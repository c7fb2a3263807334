// Package acme gets a domain's certificate from an ACME authority, renews it, and
// keeps it in a folder, from which a router reads it like any other.
//
// It proves the domain over plain HTTP, on a port that otherwise redirects to HTTPS.
// A certificate that is still valid is used at once, even if the authority is down.
package acme

import (
	"context"
	"encoding/pem"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/caddyserver/certmagic"
	"go.uber.org/zap"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/process"
)

const (
	firstPoll = 20 * time.Millisecond
	laterPoll = time.Second
)

// Options say how to reach the authority, and how it reaches this machine.
type Options struct {
	// Directory is the authority's URL. It defaults to Let's Encrypt.
	Directory string
	// CAFile, if set, holds the only authorities to trust for that URL.
	CAFile string
	Email  string
	// HTTP is the address to which the domain's port 80 leads.
	HTTP string
}

// Site is what needs the certificate.
type Site struct {
	Domain string
	// URL is where plain HTTP is redirected to.
	URL string
	// Storage holds the account and past certificates, and TLSDir the current one as a secure.Folder.
	Storage, TLSDir string
	// Shared means that other machines serve the domain too. The Keeper then waits for Share.
	Shared bool
	Logf   func(format string, args ...any)
}

// Keeper keeps one certificate.
type Keeper struct {
	site     Site
	listener net.Listener
	cache    *certmagic.Cache
	config   *certmagic.Config
	issuer   *certmagic.ACMEIssuer
	shared   *sharedStorage // or nil
	first    chan error     // the outcome of the first write
}

// New takes the HTTP port. The caller must then call Run, which frees it.
func New(options Options, site Site) (*Keeper, error) {
	if options.Directory == "" && !certmagic.SubjectQualifiesForPublicCert(site.Domain) {
		return nil, fmt.Errorf("--domain %s is not a public name, so Let's Encrypt gives it no certificate: give --tls-dir or --acme-url, or no domain", site.Domain)
	}
	trust, err := secure.Client(true, options.CAFile)
	if err != nil {
		return nil, fmt.Errorf("--acme-ca: %w", err)
	}
	k := &Keeper{site: site, first: make(chan error, 1)}
	if k.listener, err = process.Listen("--acme-http", options.HTTP); err != nil {
		return nil, err
	}
	quiet := zap.NewNop()
	k.cache = certmagic.NewCache(certmagic.CacheOptions{
		GetConfigForCert: func(certmagic.Certificate) (*certmagic.Config, error) { return k.config, nil }, Logger: quiet,
	})
	var storage certmagic.Storage = &certmagic.FileStorage{Path: site.Storage}
	if site.Shared {
		k.shared = &sharedStorage{ready: make(chan struct{})}
		storage = k.shared
	}
	k.config = certmagic.New(k.cache, certmagic.Config{
		Storage: storage, OCSP: certmagic.OCSPConfig{DisableStapling: true}, OnEvent: k.report, Logger: quiet,
	})
	// certmagic finds this address taken, and leaves the challenge to the server on it.
	host, _, _ := net.SplitHostPort(options.HTTP)
	k.issuer = certmagic.NewACMEIssuer(k.config, certmagic.ACMEIssuer{
		CA: options.Directory, TrustedRoots: trust.RootCAs, Email: options.Email, Agreed: true, Logger: quiet,
		ListenHost: host, AltHTTPPort: k.listener.Addr().(*net.TCPAddr).Port, DisableTLSALPNChallenge: true,
	})
	k.config.Issuers = []certmagic.Issuer{k.issuer}
	return k, nil
}

func (k *Keeper) report(_ context.Context, event string, data map[string]any) error {
	switch event {
	case "cert_obtaining":
		k.site.Logf("asking %s for a certificate for %s", k.issuer.CA, k.site.Domain)
	case "cert_obtained":
		k.site.Logf("got a certificate for %s", k.site.Domain)
	case "cert_failed":
		k.site.Logf("cannot get a certificate: %q\ncheck that %s points to this machine, and that its port 80 leads to %s; trying again in a minute, and then less often",
			fmt.Sprint(data["error"]), k.site.Domain, k.listener.Addr())
	}
	return nil
}

// Run keeps the folder current until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	defer k.cache.Stop()
	var serving sync.WaitGroup
	defer serving.Wait()
	redirect := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, k.site.URL+"/"+strings.TrimPrefix(r.URL.RequestURI(), "/"), http.StatusPermanentRedirect)
	})
	serving.Go(func() {
		if err := process.ServeHTTP(ctx, slog.New(slog.DiscardHandler), k.listener, nil, secure.Share{}, k.issuer.HTTPChallengeHandler(redirect)); err != nil {
			k.site.Logf("%v", err)
		}
	})
	if err := k.config.ManageAsync(ctx, []string{k.site.Domain}); err != nil {
		if k.shared != nil {
			k.first <- fmt.Errorf("read the cluster's certificate: %w", err)
		} else {
			k.first <- fmt.Errorf("read the certificate in %s: %w: remove that folder to get a new one", k.site.Storage, err)
		}
		return
	}
	var written, failure string
	for pause := firstPoll; task.Sleep(ctx, pause); {
		for _, cert := range k.cache.AllMatchingCertificates(k.site.Domain) {
			if cert.Expired() || cert.Hash() == written {
				continue
			}
			err := k.write(cert)
			if pause == firstPoll {
				pause = laterPoll
				k.first <- err
			} else if err != nil && failure != cert.Hash() {
				failure = cert.Hash()
				k.site.Logf("%v; trying again", err)
			}
			if err == nil {
				written = cert.Hash()
			}
		}
	}
}

// Await waits until the folder holds a valid certificate.
func (k *Keeper) Await(ctx context.Context) error {
	err, ok := task.Receive(ctx, k.first, task.Forever)
	if !ok {
		return fmt.Errorf("wait for a certificate: %w", ctx.Err())
	}
	return err
}

func (k *Keeper) write(cert certmagic.Certificate) error {
	var chain []byte
	for _, der := range cert.Certificate.Certificate {
		chain = append(chain, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	key, err := certmagic.PEMEncodePrivateKey(cert.PrivateKey)
	if err == nil {
		err = os.MkdirAll(k.site.TLSDir, 0o700)
	}
	if err == nil {
		err = secure.WriteFile(filepath.Join(k.site.TLSDir, secure.KeyFile), key)
	}
	if err == nil {
		err = secure.WriteFile(filepath.Join(k.site.TLSDir, secure.CertFile), chain)
	}
	if err != nil {
		return fmt.Errorf("write the certificate to %s: %w", k.site.TLSDir, err)
	}
	return nil
}
