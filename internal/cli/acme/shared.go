package acme

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/caddyserver/certmagic"

	"github.com/roomd-dev/roomd/internal/cli/embedded"
)

const sharedDir = "acme/"

// sharedStorage keeps the account, the certificates and a pending challenge where every machine of
// a cluster finds them. So one of them asks the authority, and any can answer it. Calls wait for Share.
type sharedStorage struct {
	ready   chan struct{}
	files   *embedded.Shared
	unlocks sync.Map // by name
}

// Share gives a Keeper whose Site is Shared the cluster's files.
func (k *Keeper) Share(files *embedded.Shared) {
	k.shared.files = files
	close(k.shared.ready)
}

// MoveIn moves what a single machine kept in its Site's Storage, if anything, to the cluster's files. It comes before any machine's Share.
func MoveIn(ctx context.Context, storage string, files *embedded.Shared) error {
	own := os.DirFS(storage)
	err := fs.WalkDir(own, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasPrefix(name, "locks/") {
			return err
		}
		data, err := fs.ReadFile(own, name)
		if err == nil {
			err = files.Write(ctx, sharedDir+name, data)
		}
		return err
	})
	if err == nil {
		err = os.RemoveAll(storage)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("share the certificate in %s: %w", storage, err)
	}
	return nil
}

func (s *sharedStorage) await(ctx context.Context) error {
	select {
	case <-s.ready:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *sharedStorage) Store(ctx context.Context, key string, value []byte) error {
	if err := s.await(ctx); err != nil {
		return err
	}
	return s.files.Write(ctx, sharedDir+key, value)
}

func (s *sharedStorage) Load(ctx context.Context, key string) ([]byte, error) {
	if err := s.await(ctx); err != nil {
		return nil, err
	}
	return s.files.Read(ctx, sharedDir+key)
}

func (s *sharedStorage) Delete(ctx context.Context, key string) error {
	inside, err := s.List(ctx, key, true)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, name := range append(inside, key) {
		if err := s.files.Remove(ctx, sharedDir+name); err != nil {
			return err
		}
	}
	return nil
}

func (s *sharedStorage) Exists(ctx context.Context, key string) bool {
	_, err := s.Stat(ctx, key)
	return err == nil
}

func (s *sharedStorage) List(ctx context.Context, dir string, recursive bool) (keys []string, _ error) {
	if err := s.await(ctx); err != nil {
		return nil, err
	}
	names, err := s.files.Names(ctx, sharedDir+dir+"/")
	if err == nil && len(names) == 0 {
		err = fs.ErrNotExist
	}
	for _, name := range names {
		name = strings.TrimPrefix(name, sharedDir+dir+"/")
		if !recursive {
			name, _, _ = strings.Cut(name, "/")
		}
		keys = append(keys, dir+"/"+name)
	}
	return slices.Compact(keys), err
}

// Stat gives no time. certmagic would use it only to choose among several accounts.
func (s *sharedStorage) Stat(ctx context.Context, key string) (certmagic.KeyInfo, error) {
	data, err := s.Load(ctx, key)
	info := certmagic.KeyInfo{Key: key, Size: int64(len(data)), IsTerminal: err == nil}
	if errors.Is(err, fs.ErrNotExist) {
		_, err = s.List(ctx, key, false)
	}
	return info, err
}

func (s *sharedStorage) Lock(ctx context.Context, name string) error {
	if err := s.await(ctx); err != nil {
		return err
	}
	unlock, err := s.files.Lock(ctx, sharedDir+name)
	if err == nil {
		s.unlocks.Store(name, unlock)
	}
	return err
}

func (s *sharedStorage) Unlock(_ context.Context, name string) error {
	if unlock, held := s.unlocks.LoadAndDelete(name); held {
		unlock.(func())()
	}
	return nil
}
