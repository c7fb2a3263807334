package local

import (
	"fmt"
	"math"

	"github.com/roomd-dev/roomd/internal/cli/embedded"
)

// inspectTries is how many ports in a row are tried for each host, before the system picks one.
const inspectTries = 10

// inspectAddrs finds a free address for each host's Node inspector, from a port upward. With port 0 the system picks them.
func inspectAddrs(first, hosts int) (addrs []string, _ error) {
	for port := first; first != 0 && len(addrs) < hosts && port < min(first+hosts*inspectTries, math.MaxUint16+1); port++ {
		if addr := fmt.Sprint("127.0.0.1:", port); checkFree("--inspect-port", addr) == nil {
			addrs = append(addrs, addr)
		}
	}
	for len(addrs) < hosts {
		addr, err := embedded.FreeAddr("127.0.0.1")
		if err != nil {
			return nil, err
		}
		addrs = append(addrs, addr)
	}
	return addrs, nil
}
