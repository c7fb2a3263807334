package secure

import (
	"crypto/tls"
	"strings"
)

// Access is what a store asks of its clients. The zero Access is plain text with no login.
type Access struct {
	TLS   *tls.Config
	Login Login
	// LoginRequired refuses a store that would let a client in without its login.
	LoginRequired bool
}

// Login is USER:PASSWORD, or a token. It never prints.
type Login struct {
	// Behind a pointer, so that fmt cannot show it even as an unexported field.
	text *string
}

// NewLogin wraps a login. An empty one is none.
func NewLogin(text string) Login {
	if text == "" {
		return Login{}
	}
	return Login{&text}
}

// Reveal returns the login's parts. A token is a secret with no user.
func (l Login) Reveal() (user, secret string) {
	if l.text == nil {
		return "", ""
	}
	if user, password, found := strings.Cut(*l.text, ":"); found {
		return user, password
	}
	return "", *l.text
}
