package routerd

import (
	"errors"
	"fmt"

	"github.com/roomd-dev/roomd/internal/router"
	"github.com/roomd-dev/roomd/internal/router/addresses"
)

const maxPerAddress = 1_000_000

type guestFlags struct {
	Guests                bool     `help:"Let anyone play as a guest, in the room types that allow guests. It turns on the limits per address."`
	AddressLimits         string   `help:"Whether the limits per address apply: ${enum}. With auto, they do with --guests." default:"auto" enum:"auto,on,off"`
	SignupsPerAddress     int      `help:"The most new guests from one address at once, and again in each 10 minutes; 0 is no limit." default:"1000"`
	RoomsPerAddress       int      `help:"The most rooms that players at one address may create at once, and again in each 10 minutes; 0 is no limit." default:"1000"`
	WrongCodesPerAddress  int      `help:"The most wrong invite codes from one address at once, and again in each 10 minutes; 0 is no limit." default:"300"`
	ConnectionsPerAddress int      `help:"The most open streams of players at one address; 0 is no limit." default:"2000"`
	PendingPerAddress     int      `help:"The most connections from one address to one port that have shown no token yet; 0 is no limit." default:"2000"`
	TrustedProxies        []string `help:"Addresses or networks of the proxies whose X-Forwarded-For is believed, separated by commas." placeholder:"CIDR"`
}

func (f guestFlags) limits() (set router.AddressLimits, err error) {
	for flag, n := range map[string]int{
		"signups": f.SignupsPerAddress, "rooms": f.RoomsPerAddress, "connections": f.ConnectionsPerAddress, "pending": f.PendingPerAddress,
		"wrong-codes": f.WrongCodesPerAddress,
	} {
		if n < 0 || n > maxPerAddress {
			return set, fmt.Errorf("--%s-per-address is %d: it must be from 1 to %d, or 0 for no limit", flag, n, maxPerAddress)
		}
	}
	if set.Proxies, err = addresses.ParseProxies(f.TrustedProxies); err != nil {
		return set, fmt.Errorf("--trusted-proxies: %w", err)
	}
	if f.limited() {
		set.SignUps, set.Rooms, set.Connections, set.Pending = f.SignupsPerAddress, f.RoomsPerAddress, f.ConnectionsPerAddress, f.PendingPerAddress
		set.WrongCodes = f.WrongCodesPerAddress
	}
	return set, nil
}

func (f guestFlags) limited() bool {
	return f.AddressLimits == "on" || f.Guests && f.AddressLimits != "off"
}

// CheckProxy refuses limits per address behind a proxy that is not trusted.
func (f guestFlags) CheckProxy(tlsProxy bool) error {
	if tlsProxy && f.limited() && len(f.TrustedProxies) == 0 {
		return errors.New("behind --tls-proxy every player would share the proxy's address, and its limits: " +
			"name the proxy in --trusted-proxies, such as 127.0.0.1, or give --address-limits=off if it limits addresses itself")
	}
	return nil
}
