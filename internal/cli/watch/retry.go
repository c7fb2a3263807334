package watch

import (
	"context"
	"strings"
	"time"
)

// retryEvery is how often a build that lacks an import is tried again.
const retryEvery = 500 * time.Millisecond

// AfterBuild is Wait for the sources of a bundle that esbuild has made, or failed to make.
// A missing import may turn up anywhere, node_modules included, so after
// that failure it returns nil in a moment for the caller to try again.
func (w *Watcher) AfterBuild(ctx context.Context, files []string, failure error) (changed []string) {
	if failure != nil {
		// An error hides the files that the faulty one imports.
		w.mu.Lock()
		for path := range w.known {
			files = append(files, path)
		}
		w.mu.Unlock()
	}
	w.Set(files)
	if failure != nil && strings.Contains(failure.Error(), "Could not resolve") {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, retryEvery)
		defer cancel()
	}
	return w.Wait(ctx)
}
