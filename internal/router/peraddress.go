package router

import (
	"context"
	"log/slog"
	"net"
	"net/netip"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/router/addresses"
)

// AddressLimits bound the players at one address, on one router. A limit of 0 is off.
type AddressLimits struct {
	// SignUps, Rooms and WrongCodes are allowed at once, and again in each limits.AddressPeriod.
	SignUps, Rooms, WrongCodes int
	// Connections are players' open streams. Pending are connections to one port that have shown no token.
	Connections, Pending int
	Proxies              addresses.Proxies
}

// perAddress applies AddressLimits. Guests make actors free, so quotas alone would bound nothing.
type perAddress struct {
	AddressLimits
	signUps, rooms, wrongCodes addresses.Rate
	// A resume may pass the limit of connections, since its old one may not be known to be dead.
	// Anyone can claim to resume, so streams counts them all, from before their first frame, against twice that.
	connections, streams addresses.Count

	refused             *prometheus.CounterVec
	log                 *slog.Logger
	logRefusal, logHint rate.Sometimes
}

func newPerAddress(set AddressLimits, log *slog.Logger) *perAddress {
	a := &perAddress{
		AddressLimits: set, log: log,
		signUps:     addresses.Rate{Limit: set.SignUps, Period: limits.AddressPeriod},
		rooms:       addresses.Rate{Limit: set.Rooms, Period: limits.AddressPeriod},
		wrongCodes:  addresses.Rate{Limit: set.WrongCodes, Period: limits.AddressPeriod},
		connections: addresses.Count{Limit: set.Connections},
		streams:     addresses.Count{Limit: 2 * set.Connections},
		logRefusal:  rate.Sometimes{Interval: 10 * time.Second},
		logHint:     rate.Sometimes{Interval: time.Hour},
		refused: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "roomd_router_address_refusals_total", Help: "Calls and connections that were refused by a limit per address.",
		}, []string{"limit"}),
	}
	for _, limit := range []string{"signups", "rooms", "wrong-codes", "connections", "pending"} {
		a.refused.WithLabelValues(limit)
	}
	return a
}

type addressKey struct{}

// from notes in a call's context the address that it counts against.
func (a *perAddress) from(ctx context.Context, remote string, forwardedFor []string) context.Context {
	if a.SignUps+a.Rooms+a.WrongCodes+a.Connections == 0 {
		return ctx
	}
	client := a.Proxies.Client(addresses.Parse(remote), forwardedFor)
	return context.WithValue(ctx, addressKey{}, origin{client, len(forwardedFor) > 0})
}

type origin struct {
	addr      netip.Addr
	forwarded bool
}

// limited returns the address of a call to which a limit applies.
func (a *perAddress) limited(ctx context.Context, limit int) (netip.Addr, bool) {
	from, known := ctx.Value(addressKey{}).(origin)
	if scope := caller(ctx).Scope; !known || limit == 0 || scope != auth.Player && scope != "" {
		return netip.Addr{}, false
	}
	if trusted := a.Proxies.Trust(from.addr); trusted || from.forwarded && (from.addr.IsLoopback() || from.addr.IsPrivate()) {
		a.logHint.Do(func() {
			a.log.Warn("players may be sharing the limits of a proxy's address: it must set X-Forwarded-For, and be in --trusted-proxies",
				"address", from.addr, "trusted", trusted)
		})
	}
	return from.addr, true
}

func (a *perAddress) noteRefusal(limit string, addr any) {
	a.refused.WithLabelValues(limit).Inc()
	a.logRefusal.Do(func() { a.log.Warn("an address is at its limit", "address", addr, "flag", "--"+limit+"-per-address") })
}

func (a *perAddress) spend(ctx context.Context, allowance *addresses.Rate, limit, what string) (refund func(), _ error) {
	addr, limited := a.limited(ctx, allowance.Limit)
	if !limited {
		return func() {}, nil
	}
	if wait := allowance.Take(addr, time.Now()); wait > 0 {
		a.noteRefusal(limit, addr)
		return nil, apierr.New(apierr.Limit, "too many %s from the address %s: try again in %s, or raise the router's --%s-per-address from %d",
			what, addr, wait.Truncate(time.Second)+time.Second, limit, allowance.Limit)
	}
	return func() { allowance.Refund(addr) }, nil
}

func (a *perAddress) signUp(ctx context.Context) error {
	_, err := a.spend(ctx, &a.signUps, "signups", "new guests")
	return err
}

func (a *perAddress) createRoom(ctx context.Context) (refund func(), _ error) {
	return a.spend(ctx, &a.rooms, "rooms", "new rooms")
}

func (a *perAddress) guess(ctx context.Context) (refund func(), _ error) {
	return a.spend(ctx, &a.wrongCodes, "wrong-codes", "wrong invite codes")
}

func (a *perAddress) hold(ctx context.Context, count *addresses.Count, force bool) (release func(), _ error) {
	addr, limited := a.limited(ctx, count.Limit)
	if !limited || caller(ctx).Scope != auth.Player {
		return func() {}, nil
	}
	if release = count.Take(addr, force); release == nil {
		a.noteRefusal("connections", addr)
		return nil, apierr.New(apierr.Limit, "too many connections from the address %s: close one, or raise the router's --connections-per-address from %d",
			addr, a.Connections)
	}
	return release, nil
}

// openStream counts any stream of a player, as it opens.
func (a *perAddress) openStream(ctx context.Context) (release func(), _ error) {
	return a.hold(ctx, &a.streams, false)
}

// connect counts an open stream once it is known whether it resumes a session.
func (a *perAddress) connect(ctx context.Context, resume bool) (release func(), _ error) {
	return a.hold(ctx, &a.connections, resume)
}

func (a *perAddress) prune(now time.Time) {
	a.signUps.Prune(now)
	a.rooms.Prune(now)
	a.wrongCodes.Prune(now)
}

// PendingShare is how many of a port's unauthenticated connections one address may have.
// A proxy's connections are everybody's, and have no share.
func (r *Router) PendingShare() secure.Share {
	a := r.perAddress
	return secure.Share{
		Limit: a.Pending,
		Of: func(remote net.Addr) netip.Prefix {
			if addr := addresses.Parse(remote.String()); !a.Proxies.Trust(addr) {
				return addresses.Site(addr)
			}
			return netip.Prefix{}
		},
		Refused: func(site netip.Prefix) { a.noteRefusal("pending", site) },
	}
}
