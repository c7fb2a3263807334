package addresses

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"
)

func TestOnlyProxiesAreBelievedFromTheRight(t *testing.T) {
	proxies, err := ParseProxies([]string{"10.1.2.3/8", " ::1", "::ffff:127.0.0.1"})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ peer, headers, want string }{
		{"192.0.2.1:5", "198.51.100.1", "192.0.2.1"},
		{"10.0.0.1:5", "", "10.0.0.1"},
		{"10.0.0.1:5", "203.0.113.9, 192.0.2.1", "192.0.2.1"},
		{"127.0.0.1:5", "203.0.113.9|192.0.2.1,10.0.0.2|10.0.0.3", "192.0.2.1"},
		{"10.0.0.1:5", "10.0.0.9, 192.0.2.1", "192.0.2.1"},
		{"10.0.0.1:5", "10.0.0.3, 10.0.0.2", "10.0.0.3"},
		{"10.0.0.1:5", "192.0.2.1, unknown", "10.0.0.1"},
		{"10.0.0.1:5", "192.0.2.1,", "10.0.0.1"},
		{"10.0.0.1:5", "nonsense, 192.0.2.1:4711", "192.0.2.1"},
		{"[::1]:5", "[2001:db8::1]:4711", "2001:db8::1"},
		{"[::1]:5", "[2001:db8::1]", "2001:db8::1"},
		{"[::ffff:10.0.0.1]:5", "::ffff:192.0.2.1", "192.0.2.1"},
		{"[fe80::1%eth0]:5", "", "fe80::1"},
	} {
		if got := proxies.Client(Parse(c.peer), strings.Split(c.headers, "|")); got.String() != c.want {
			t.Errorf("%s with %q: got %s, want %s", c.peer, c.headers, got, c.want)
		}
	}
	for _, text := range []string{"", "proxy", "10.0.0.0/33", "10.0.0.1:80", "::/0", "::ffff:10.0.0.0/104"} {
		if _, err := ParseProxies([]string{text}); err == nil {
			t.Errorf("%q was taken for a proxy", text)
		}
	}
}

func TestIPv6CountsByItsSubscriberAndLooselyByItsSite(t *testing.T) {
	count, rate := Count{Limit: 2}, Rate{Limit: 2, Period: time.Minute}
	for name, take := range map[string]func(netip.Addr) bool{
		"count": func(addr netip.Addr) bool { return count.Take(addr, false) != nil },
		"rate":  func(addr netip.Addr) bool { return rate.Take(addr, time.Unix(1, 0)) == 0 },
	} {
		for format, want := range map[string]int{
			"2001:db8:1::%x": 2, "2001:db8:2:%x::1": 2 * WideShare, "2001:db8:1%02x::1": 20, "192.0.2.%d": 20,
		} {
			got := 0
			for i := range 20 {
				if take(Parse(fmt.Sprintf(format, i))) {
					got++
				}
			}
			if got != want {
				t.Errorf("the %s took %d of %s, want %d", name, got, format, want)
			}
		}
	}
}

func TestACountForgetsWhatIsReleased(t *testing.T) {
	count, addr := Count{Limit: 1}, Parse("2001:db8::1")
	first, forced := count.Take(addr, false), count.Take(addr, true)
	if first(); count.Take(addr, false) != nil {
		t.Error("one that was forced does not count")
	}
	if forced(); len(count.held) != 0 {
		t.Errorf("it still holds %v", count.held)
	}
}

func TestAnAllowanceComesBackEvenly(t *testing.T) {
	rate, addr, start := Rate{Limit: 3, Period: time.Minute}, Parse("192.0.2.1"), time.Unix(1, 0)
	for i, step := range []struct{ at, wait int }{{0, 0}, {0, 0}, {0, 0}, {0, 20}, {15, 5}, {20, 0}, {20, 20}, {999, 0}, {999, 0}, {999, 0}, {999, 20}} {
		if wait := rate.Take(addr, start.Add(time.Duration(step.at)*time.Second)); wait != time.Duration(step.wait)*time.Second {
			t.Errorf("step %d, at %d s: wait %s, want %d s", i, step.at, wait, step.wait)
		}
	}
	if rate.Prune(start.Add(1058 * time.Second)); len(rate.fullAt) != 1 {
		t.Error("it forgot an address that has not got its allowance back")
	}
	if rate.Prune(start.Add(1059 * time.Second)); len(rate.fullAt) != 0 {
		t.Error("it keeps an address that has its whole allowance")
	}
}

func TestAFloodOfAddressesIsBoundedAndFreesNoHeavyUser(t *testing.T) {
	rate, heavy, now := Rate{Limit: 2, Period: time.Minute}, Parse("2001:db8::1"), time.Unix(1, 0)
	rate.Take(heavy, now)
	rate.Take(heavy, now)
	for addr, i := Parse("10.0.0.0"), 0; i < 2*Remembered; addr, i = addr.Next(), i+1 {
		if rate.Take(addr, now) != 0 {
			t.Fatalf("newcomer %d was refused", i)
		}
	}
	if len(rate.fullAt) > Remembered || rate.Take(heavy, now) == 0 {
		t.Errorf("it keeps %d networks, and the heavy user is free until %s", len(rate.fullAt), rate.fullAt[netip.PrefixFrom(heavy, 64).Masked()])
	}
}
