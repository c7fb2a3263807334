package auth

import (
	"context"
	"strings"

	"google.golang.org/grpc/metadata"
)

const header = "authorization"

// Bearer returns the token of an incoming gRPC call, or "" if it has none.
func Bearer(ctx context.Context) string {
	for _, value := range metadata.ValueFromIncomingContext(ctx, header) {
		if scheme, token, _ := strings.Cut(value, " "); strings.EqualFold(scheme, "Bearer") {
			return strings.TrimSpace(token)
		}
	}
	return ""
}

// WithToken makes outgoing gRPC calls carry a token, in place of any earlier one.
func WithToken(ctx context.Context, token string) context.Context {
	md, ok := metadata.FromOutgoingContext(ctx)
	if !ok {
		md = metadata.MD{}
	}
	md.Set(header, "Bearer "+token)
	return metadata.NewOutgoingContext(ctx, md)
}

// Normalize strips the white space and "Bearer " prefix from a pasted token.
// It reports whether what is left could be sent as a token.
func Normalize(pasted string) (token string, ok bool) {
	token = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(pasted), "Bearer "))
	return token, token != "" && !strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' })
}
