package peers

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"
)

const abc = "a:7410,b:7410,c:7410"

// answerOf describes a machine in words, such as "member admits".
func answerOf(host, words string) Answer {
	a := Answer{Peer: Peer{host, defaultPort}, Status: Status{State: Starting}}
	a.Peers, a.Self = abc, a.Peer.String()
	for word := range strings.FieldsSeq(words) {
		map[string]func(){
			"empty":        func() {},
			"single":       func() { a.HasData = true },
			"joining":      func() { a.Cluster = "ours" },
			"member":       func() { a.Cluster, a.HasData = "ours", true },
			"foreign":      func() { a.Cluster, a.HasData = "theirs", true },
			"admits":       func() { a.Admits = true },
			"formed":       func() { a.Formed = true },
			"founded-by-a": func() { a.Founder = "a:7410" },
			"hosts":        func() { a.HasHosts = true },
			"up":           func() { a.State = Up },
			"stopping":     func() { a.State = Stopping },
			"down":         func() { a.Err = errors.New(host + " does not answer") },
			"other-secret": func() { a.Err = mismatch{errors.New(host + " has another secret")} },
			"other-list":   func() { a.Peers = "a:7410,b:7410,d:7410" },
			"other-self":   func() { a.Self = "a:7410" },
		}[word]()
	}
	return a
}

// outcome is what machine self of a, b and c decides.
func outcome(self int, machines [Count]string) string {
	own := answerOf(string(rune('a'+self)), machines[self]).Status
	var others []Answer
	for i, words := range machines {
		if i != self {
			others = append(others, answerOf(string(rune('a'+i)), words).vet(own.Record))
		}
	}
	next, err := decide(own, others)
	if err != nil {
		return "exit: " + err.Error()
	}
	return map[action]string{wait: "wait: " + next.why, found: "found", join: "join " + next.via.Peer.Host, resume: "resume"}[next.action]
}

func TestWhatAStartingMachineDoes(t *testing.T) {
	for _, c := range []struct{ a, b, c, does, why string }{
		{"empty", "empty", "empty", "found", ""},
		{"empty", "empty", "down", "wait", "c does not answer"},
		{"empty", "empty", "single", "wait", "c:7410 to bring its rooms"},
		{"empty", "empty", "member", "wait", "needs both other machines"},
		{"empty", "down", "member admits", "join c", ""},
		{"empty", "member admits stopping", "member admits", "wait", "b:7410 to stop"},
		{"empty", "member admits founded-by-a", "member admits founded-by-a", "wait", "Start it with the folder that it had"},
		{"empty", "member admits founded-by-a formed", "down", "join b", ""},
		{"joining", "empty", "empty", "wait", "needs both other machines"},
		{"joining", "foreign admits", "member admits", "join c", ""},
		{"single", "empty", "empty", "found", ""},
		{"single", "empty", "down", "wait", "waiting for all three"},
		{"single", "single", "down", "exit", "each have a single machine's rooms"},
		{"single", "down", "member", "exit", "c:7410 is in a cluster already"},
		{"member", "down", "member", "resume", ""},
		{"member", "empty", "down", "resume", ""},
		{"member", "down", "down", "wait", "two of its three"},
		{"member", "other-secret", "member", "resume", ""},
		{"member", "foreign", "down", "wait", "are of different clusters"},
		{"foreign", "member", "member", "exit", "are of different clusters"},
		{"empty", "empty", "other-secret", "wait", "c has another secret"},
		{"empty", "other-secret", "other-secret", "exit", "b has another secret"},
		{"empty", "other-list", "other-list", "exit", "b:7410 has --peers a:7410,b:7410,d:7410"},
		{"empty", "other-self", "empty", "wait", "check its --self"},
	} {
		if got := outcome(0, [Count]string{c.a, c.b, c.c}); !strings.HasPrefix(got, c.does) || !strings.Contains(got, c.why) {
			t.Errorf("as %q, beside %q and %q: got %q, want %s with %q", c.a, c.b, c.c, got, c.does, c.why)
		}
	}
}

func TestNoClusterIsFoundedTwiceOrOverAnothersData(t *testing.T) {
	kinds := []string{"empty", "single", "joining", "member", "member admits", "foreign", "down", "other-secret", "other-list"}
	founded := 0
	for n := range len(kinds) * len(kinds) * len(kinds) {
		machines := [Count]string{kinds[n%len(kinds)], kinds[n/len(kinds)%len(kinds)], kinds[n/len(kinds)/len(kinds)]}
		founders := 0
		for self, own := range machines {
			if own == "down" || strings.HasPrefix(own, "other") {
				continue // only others see it so
			}
			does := outcome(self, machines)
			if does == "found" {
				founders++
			}
			if does == "found" && (machines[(self+1)%Count] != "empty" || machines[(self+2)%Count] != "empty") ||
				strings.HasPrefix(does, "join") && own != "empty" && own != "joining" || founders > 1 {
				t.Errorf("of %q, machine %d would %s", machines, self, does)
			}
		}
		founded += founders
	}
	if founded != 1+Count {
		t.Errorf("%d cases found a cluster, want that of all empty and that of each single machine", founded)
	}
}

func TestOnlyAStartOfTheWholeClusterWaitsForOthersHosts(t *testing.T) {
	for others, want := range map[[2]string]bool{
		{"member", "member hosts"}:       true,
		{"member", "down"}:               true,
		{"member hosts", "member hosts"}: false,
		{"member hosts", "down"}:         false,
		{"member", "member hosts up"}:    false,
	} {
		if got := hostsComing([]Answer{answerOf("b", others[0]), answerOf("c", others[1])}); got != want {
			t.Errorf("beside %q: got %t", others, got)
		}
	}
}

func TestAListIsCheckedAndSorted(t *testing.T) {
	for given, want := range map[string]string{
		"C.example, b:7500,[2001:DB8::1]": "[2001:db8::1]:7410,b:7500,c.example:7410",
		"a,b":                             "has 3 machines, and this names 2",
		"a,b,A:7410":                      "a:7410 is named twice",
		"a,b,a:7419":                      "too close",
		"a,b,c:0":                         "with a port from 1",
		"a,b,c:65527":                     "with a port from 1 to 65526",
		"a,b,https://c":                   "is not HOST or HOST:PORT",
		"a,b,":                            "does not name one machine",
		"a,b,0.0.0.0":                     "does not name one machine",
		"a,b,c/../d":                      "does not name one machine",
	} {
		list, err := ParseList(strings.Split(given, ","))
		if got := fmt.Sprint(spell(list), err); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", given, got, want)
		}
	}
}

func TestAMachineFindsItselfAndWhereToListen(t *testing.T) {
	names := map[string]string{"a": "192.0.2.1", "b": "192.0.2.2", "c": "192.0.2.3", "debian": "127.0.1.1"}
	lookup := func(host string) []netip.Addr {
		if addr, err := netip.ParseAddr(host); err == nil {
			return []netip.Addr{addr}
		} else if names[host] == "" {
			return nil
		}
		return []netip.Addr{netip.MustParseAddr(names[host])}
	}
	for _, c := range []struct{ list, self, want string }{
		{"a,b,gone", "", `b:7410 on "192.0.2.2"`},
		{"a,debian,c", "", `debian:7410 on ""`},
		{"a,198.51.100.1,c", "198.51.100.1", `198.51.100.1:7410 on ""`},
		{"127.0.0.1,127.0.0.2,127.0.0.3", "127.0.0.2", `127.0.0.2:7410 on "127.0.0.2"`},
		{"127.0.0.1,127.0.0.2,c", "", "more than one"},
		{"a,gone,c", "", "none of --peers"},
		{"a,b,c", "b:7420", "is not one of --peers"},
	} {
		list, _ := ParseList(strings.Split(c.list, ","))
		config, err := locate(list, c.self, []netip.Addr{netip.MustParseAddr("192.0.2.2")}, lookup)
		if got := fmt.Sprintf("%s on %q: %v", config.Self, config.Bind, err); !strings.Contains(got, c.want) {
			t.Errorf("%s with --self %q: got %s, want %s", c.list, c.self, got, c.want)
		}
	}
}
