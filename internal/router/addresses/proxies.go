package addresses

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// Proxies are the networks whose X-Forwarded-For is believed.
type Proxies []netip.Prefix

// ParseProxies reads networks in CIDR notation, and single addresses.
func ParseProxies(texts []string) (proxies Proxies, _ error) {
	for _, text := range texts {
		text = strings.TrimSpace(text)
		network, err := netip.ParsePrefix(text)
		if single, notSingle := netip.ParseAddr(text); notSingle == nil {
			network, err = plain(single).Prefix(plain(single).BitLen())
		}
		switch {
		case err != nil || network.Addr().Is4In6():
			return nil, fmt.Errorf("%.64q is not an address or a network: write one such as 127.0.0.1 or 10.0.0.0/8", text)
		case network.Bits() == 0:
			return nil, fmt.Errorf("%s would let every player claim any address: name only the proxies' own network", text)
		}
		proxies = append(proxies, network.Masked())
	}
	return proxies, nil
}

// Trust reports whether an address is a proxy's.
func (p Proxies) Trust(addr netip.Addr) bool {
	return slices.ContainsFunc(p, func(network netip.Prefix) bool { return network.Contains(addr) })
}

// Client finds who made a request that came from peer with these X-Forwarded-For headers. Each
// proxy adds its own peer on the right, so all that is left of the last untrusted entry may be forged.
// If a proxy names nobody, the client is that proxy.
func (p Proxies) Client(peer netip.Addr, forwardedFor []string) netip.Addr {
	for _, header := range slices.Backward(forwardedFor) {
		for header != "" {
			comma := strings.LastIndexByte(header, ',')
			from := Parse(header[comma+1:])
			if !p.Trust(peer) || !from.IsValid() {
				return peer
			}
			peer, header = from, header[:max(comma, 0)]
		}
	}
	return peer
}

// Parse reads an address with or without a port. It returns the zero Addr for anything else.
func Parse(text string) netip.Addr {
	text = strings.TrimSpace(text)
	if withPort, err := netip.ParseAddrPort(text); err == nil {
		return plain(withPort.Addr())
	}
	addr, _ := netip.ParseAddr(strings.Trim(text, "[]"))
	return plain(addr)
}

// plain gives each address one spelling.
func plain(addr netip.Addr) netip.Addr { return addr.Unmap().WithZone("") }
