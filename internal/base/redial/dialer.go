package redial

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"

	"google.golang.org/grpc"
)

// Network looks up names and makes connections.
type Network interface {
	LookupHost(ctx context.Context, host string) ([]string, error)
	DialContext(ctx context.Context, network, addr string) (net.Conn, error)
}

type system struct {
	*net.Resolver
	*net.Dialer
}

// Dialer connects to whichever address of a name answers first. Its zero value is ready.
type Dialer struct {
	// Network is the system's if it is nil.
	Network Network

	last atomic.Value // the address that it last connected to
}

// Option makes gRPC use the dialer, unless the environment sends one of addrs through a proxy.
func (d *Dialer) Option(addrs ...string) grpc.DialOption {
	for _, addr := range addrs {
		proxy, err := http.ProxyFromEnvironment(&http.Request{URL: &url.URL{Scheme: "https", Host: addr}})
		if d.Network == nil && (proxy != nil || err != nil) {
			return grpc.EmptyDialOption{}
		}
	}
	return grpc.WithContextDialer(d.Dial)
}

// Dial looks the name up afresh, and connects.
func (d *Dialer) Dial(ctx context.Context, addr string) (net.Conn, error) {
	network := d.Network
	if network == nil {
		network = system{net.DefaultResolver, new(net.Dialer)}
	}
	host, port, err := net.SplitHostPort(addr)
	if err != nil || host == "" {
		return network.DialContext(ctx, "tcp", addr)
	}
	ips, err := network.LookupHost(ctx, host)
	if err != nil {
		return nil, err
	}
	// The last connection has failed, or there would be no other. If its router is frozen, that machine still accepts.
	last, _ := d.last.Load().(string)
	if i := slices.Index(ips, last); i >= 0 {
		ips = slices.Concat(ips[i+1:], ips[:i+1])
	}
	type reached struct {
		net.Conn
		ip string
	}
	first, err := First(ctx, len(ips), func(ctx context.Context, i int) (reached, error) {
		conn, err := network.DialContext(ctx, "tcp", net.JoinHostPort(ips[i], port))
		return reached{conn, ips[i]}, err
	}, func(late reached) { _ = late.Close() })
	if err == nil {
		d.last.Store(first.ip)
	}
	return first.Conn, err
}
