package local

import (
	"context"
	"errors"
	"os"
)

// Create makes a data folder on which WithStores can run, unless there is one.
func Create(ctx context.Context, dir string) error {
	f, err := lockFolder(ctx, dir)
	if errors.Is(err, errLocked) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(f.path("nats"), 0o700), f.close())
}
