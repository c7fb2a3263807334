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
	bundleStream = "OBJ_" + bundleBucket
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
	bucket, err := s.bundles(ctx)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		bucket, err = s.createBundles(ctx)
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
	if s.store == nil {
		return nil, errors.ErrUnsupported
	}
	if _, err := s.store.anyChecked(ctx); err != nil {
		return nil, err
	}
	return s.store.js.ObjectStore(ctx, bundleBucket)
}

// createBundles makes the object store. It settles for the copies that NATS has nodes for, and maintain asks for the rest.
func (s *Logs) createBundles(ctx context.Context) (jetstream.ObjectStore, error) {
	logs, err := s.store.logsConfig(ctx)
	if err != nil {
		return nil, err
	}
	// This is the stream that CreateObjectStore makes, but without allow_direct,
	// under which a replica that lags may answer that a new build does not exist.
	config := jetstream.StreamConfig{
		Name: bundleStream, Subjects: []string{"$O." + bundleBucket + ".C.>", "$O." + bundleBucket + ".M.>"},
		Discard: jetstream.DiscardNew, AllowRollup: true, Replicas: logs.Replicas,
	}
	for {
		switch _, err := s.store.js.CreateStream(ctx, config); {
		case err == nil, errors.Is(err, jetstream.ErrStreamNameAlreadyInUse):
			return s.bundles(ctx)
		case config.Replicas > 1 && hasCode(err, errNoPeers):
			config.Replicas--
		default:
			return nil, err
		}
	}
}
