package client

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"google.golang.org/grpc/metadata"

	"github.com/roomd-dev/roomd/internal/base/secure"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// GuestStore keeps a guest's credential between runs of a program. Whoever reads it can play as that guest.
// Give each cluster a store of its own.
type GuestStore interface {
	// Load returns what was saved last, or "" if nothing was.
	Load() (credential string, err error)
	Save(credential string) error
}

// GuestFile is a [GuestStore] in the file of this name, which only its owner can read.
type GuestFile string

// Load reads the file, if there is one.
func (f GuestFile) Load() (string, error) {
	text, err := os.ReadFile(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return strings.TrimSpace(string(text)), err
}

// Save replaces the file, whole or not at all. It makes the file's folder if need be.
func (f GuestFile) Save(credential string) error {
	if err := os.MkdirAll(filepath.Dir(string(f)), 0o700); err != nil {
		return err
	}
	return secure.WriteFile(string(f), []byte(credential+"\n"))
}

// DialGuest is [Dial] for a player with no account, so opts has no token. The routers need --guests.
//
// The client signs in at its first call, and renews its token as needed. It is the guest that store
// holds, or a new one if there is none or a router refuses its credential. With a nil store, or one
// that cannot save, the guest lasts as long as the client.
func DialGuest(opts Options, store GuestStore) (*Client, error) {
	if opts.Token != "" || opts.TokenSource != nil {
		return nil, refusal(ErrInvalid, "dial: a guest takes no token and no token source")
	}
	g := &guest{store: store}
	opts.TokenSource = g.token
	var err error
	if g.client, err = Dial(opts); err != nil {
		return nil, err
	}
	return g.client, nil
}

// guest supplies one guest's tokens. The lock of the client's tokens guards it.
type guest struct {
	client     *Client
	store      GuestStore
	credential string
}

func (g *guest) token(ctx context.Context) (_ string, err error) {
	if g.credential == "" {
		if g.credential, err = g.load(); err != nil {
			// A new guest would replace one that may only be unreadable for now.
			return "", refusal(ErrInvalid, "load the guest's credential: %v", err)
		}
	}
	identity, err := g.renew(ctx, g.credential)
	fresh := identity == nil && err == nil
	if fresh {
		identity, err = g.signUp(ctx)
	}
	if err != nil {
		return "", err
	}
	g.credential = identity.GetCredential()
	// If another program's guest is stored, this one lasts as long as its client.
	if stored, _ := g.load(); g.store != nil && (fresh || stored == "" || subjectOf(stored) == identity.GetActor()) {
		if err := g.store.Save(g.credential); err != nil {
			slog.Warn("the guest's credential was not saved, so the next run may be a new guest", "error", err)
		}
	}
	return identity.GetToken(), nil
}

var credentialForm = regexp.MustCompile(`^[\w.-]{1,1000}$`)

func (g *guest) load() (string, error) {
	if g.store == nil {
		return "", nil
	}
	stored, err := g.store.Load()
	// Anything else would be refused as an invalid request, at every run.
	return credentialForm.FindString(stored), err
}

// renew returns nothing if the credential is of no use.
func (g *guest) renew(ctx context.Context, credential string) (*roomdv1.SignInGuestResponse, error) {
	if credential == "" {
		return nil, nil
	}
	identity, err := g.signIn(ctx, credential)
	if errors.Is(err, ErrBadToken) || errors.Is(err, ErrTokenExpired) {
		return nil, nil
	}
	return identity, err
}

// signUp makes a guest, and prefers one that another program stored meanwhile.
func (g *guest) signUp(ctx context.Context) (*roomdv1.SignInGuestResponse, error) {
	identity, err := g.signIn(ctx, "")
	if rival, _ := g.load(); err == nil && rival != g.credential {
		if theirs, err := g.renew(ctx, rival); theirs != nil || err != nil {
			return theirs, err
		}
	}
	return identity, err
}

// signIn asks the current router once. The call that needs the token retries through the others.
func (g *guest) signIn(ctx context.Context, credential string) (*roomdv1.SignInGuestResponse, error) {
	router := g.client.routers[g.client.current.Load()]
	conn, cause := router.connect()
	if cause != nil {
		return nil, cause
	}
	// This replaces the caller's metadata, which may hold another client's token.
	ctx, cancel := context.WithTimeout(metadata.NewOutgoingContext(ctx, nil), answerTimeout)
	defer cancel()
	var resp *roomdv1.SignInGuestResponse
	err := conn.probing(ctx, func(ctx context.Context) (err error) {
		resp, err = roomdv1.NewGuestServiceClient(conn).SignInGuest(ctx, &roomdv1.SignInGuestRequest{Credential: credential})
		return err
	})
	if err != nil {
		cause = router.explain(conn, err)
		if !hasDetail(err) && !cause.Is(ErrWrongAddress) {
			cause = refusal(ErrUnavailable, "%s", cause.Message)
		}
		return nil, cause
	}
	return resp, nil
}
