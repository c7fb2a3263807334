package apierr

import (
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Misdialled explains a gRPC client's failure that comes from dialling something
// other than a router's gRPC port. For any other error it returns nil.
// gRPC identifies these failures only in the error's text.
func Misdialled(err error) *Error {
	s := status.Convert(err)
	contains := func(text string) bool { return len(s.Details()) == 0 && strings.Contains(s.Message(), text) }
	switch {
	case contains("http2: frame too large"), // HTTP/1, whose first bytes read as a huge frame
		contains("tls: no application protocol"), contains("missing selected ALPN property"), // HTTP/1 under TLS
		// A page over HTTP/2. A balancer's page that says it has no router is Unavailable.
		contains("unexpected content-type") && s.Code() != codes.Unavailable:
		return New(WrongAddress, "it speaks HTTP, not gRPC: give a router's gRPC address (--grpc, by default port 7400)")
	case contains("first record does not look like a TLS handshake"):
		return New(WrongAddress, "it has no TLS: give a gRPC address that has, or dial without TLS")
	}
	return nil
}
