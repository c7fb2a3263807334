package auth

import "time"

// DefaultTTL is how long a token lasts unless its creator sets a lifetime.
func DefaultTTL(scope Scope) time.Duration {
	if scope == Authority {
		return 30 * 24 * time.Hour // a server must be able to attach again for as long as it runs
	}
	return time.Hour
}
