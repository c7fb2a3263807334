package auth

import "time"

// How long a token lasts unless its maker says otherwise.
const (
	DefaultTTL = time.Hour
	// AuthorityTTL is longer, since a server must be able to attach again for as long as it runs.
	AuthorityTTL = 30 * 24 * time.Hour
)
