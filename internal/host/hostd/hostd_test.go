package hostd

import (
	"net"
	"testing"
)

func TestTheAdvertisedAddressIsOneThatRoutersCanDial(t *testing.T) {
	loopback, everywhere := &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 9}, &net.TCPAddr{IP: net.IPv6unspecified, Port: 9}
	for _, c := range []struct {
		given     string
		listening *net.TCPAddr
		want      string // "" for a refusal
	}{
		{"", loopback, "127.0.0.1:9"},
		{"", everywhere, ""},
		{"host-1.test:9", everywhere, "host-1.test:9"},
		{"host-1.test", everywhere, ""},
		{"0.0.0.0:9", everywhere, ""},
		{"host-1.test:0", everywhere, ""},
	} {
		if got, err := advertised(c.given, c.listening); got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%q on %s: %q, %v", c.given, c.listening, got, err)
		}
	}
}
