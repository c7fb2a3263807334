package snapshot

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	bundleBucket = "ROOMD_BUILDS"
	// bundleTimeout bounds the storing or fetching of one bundle.
	bundleTimeout = 30 * time.Second
)

// ErrNoBundle means that the object store has no bundle with an id.
var ErrNoBundle = errors.New("NATS does not have it: deploy it again")

var bundleIDPattern = regexp.MustCompile(`^[0-9a-f]{16}$`)

// IsBundleID reports whether a bundle could have this id.
func IsBundleID(id string) bool { return bundleIDPattern.MatchString(id) }

func bundleID(bundle []byte) string {
	sum := sha256.Sum256(bundle)
	return hex.EncodeToString(sum[:8])
}

// PutBundle stores a TypeScript game's bundle, with as many copies as the logs have, and returns its id.
func (s *Logs) PutBundle(ctx context.Context, bundle []byte) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, bundleTimeout)
	defer cancel()
	logs, err := s.jetStream(ctx)
	var bucket jetstream.ObjectStore
	if err == nil {
		config := jetstream.ObjectStoreConfig{Bucket: bundleBucket, Replicas: logs.CachedInfo().Config.Replicas}
		bucket, err = s.store.js.CreateOrUpdateObjectStore(ctx, config)
	}
	id := bundleID(bundle)
	if err == nil {
		_, err = bucket.PutBytes(ctx, id, bundle)
	}
	if err != nil {
		return "", fmt.Errorf("store build %s: %w", id, err)
	}
	return id, nil
}

// Bundle fetches a bundle. The object store checks it against its hash.
func (s *Logs) Bundle(ctx context.Context, id string) (bundle []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, bundleTimeout)
	defer cancel()
	bucket, err := s.bundles(ctx)
	if err == nil {
		bundle, err = bucket.GetBytes(ctx, id)
	}
	if errors.Is(err, jetstream.ErrBucketNotFound) || errors.Is(err, jetstream.ErrObjectNotFound) {
		err = ErrNoBundle
	}
	if err != nil {
		return nil, fmt.Errorf("fetch build %s: %w", id, err)
	}
	return bundle, nil
}

// RemoveBundles removes those that were last stored before a time, and are not needed.
func (s *Logs) RemoveBundles(ctx context.Context, before time.Time, needed func(id string) bool) error {
	ctx, cancel := context.WithTimeout(ctx, bundleTimeout)
	defer cancel()
	bucket, err := s.bundles(ctx)
	var stored []*jetstream.ObjectInfo
	if err == nil {
		stored, err = bucket.List(ctx)
	}
	for _, object := range stored {
		if err == nil && object.ModTime.Before(before) && !needed(object.Name) {
			err = bucket.Delete(ctx, object.Name)
		}
	}
	if err == nil || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, jetstream.ErrBucketNotFound) || errors.Is(err, jetstream.ErrNoObjectsFound) {
		return nil
	}
	return fmt.Errorf("remove old builds: %w", err)
}

func (s *Logs) bundles(ctx context.Context) (jetstream.ObjectStore, error) {
	if _, err := s.jetStream(ctx); err != nil {
		return nil, err
	}
	return s.store.js.ObjectStore(ctx, bundleBucket)
}

// jetStream returns the stream of logs, if the medium is JetStream and has passed its check.
func (s *Logs) jetStream(ctx context.Context) (jetstream.Stream, error) {
	if s.store == nil {
		return nil, errors.ErrUnsupported
	}
	return s.store.checked(ctx)
}
