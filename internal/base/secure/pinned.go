package secure

import (
	"bytes"
	"crypto/tls"
	"encoding/pem"
	"fmt"
)

// Pinned is the TLS with which to call a router on this machine, whatever name its certificate
// has and whoever signed it. It trusts only the first certificate in certFile, as of each handshake.
func Pinned(certFile string) *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS12, InsecureSkipVerify: true, // VerifyConnection is the check
		VerifyConnection: func(state tls.ConnectionState) error {
			text, err := ReadFile(certFile)
			if err != nil {
				return err
			}
			for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
				if bytes.Equal(block.Bytes, state.PeerCertificates[0].Raw) {
					return nil
				} else if block.Type == "CERTIFICATE" {
					break
				}
			}
			return fmt.Errorf("its certificate is not the one in %s", certFile)
		},
	}
}
