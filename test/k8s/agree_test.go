//go:build tools

package k8s

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/test/cluster"
)

// selected names the workloads whose pods a selector matches.
func (m manifests) selected(s selector) string {
	var names []string
	for _, w := range m.workloads() {
		if s.matches(w.labels()) {
			names = append(names, w.Metadata.Name)
		}
	}
	return strings.Join(names, ",")
}

func TestSelectorsAndPortsAgree(t *testing.T) {
	eachOverlay(t, func(t *testing.T, m manifests) {
		for _, w := range m.workloads() {
			name := w.Metadata.Name
			service, budget := named(t, m.all("Service"), name), named(t, m.all("PodDisruptionBudget"), name)
			selectors := map[string]selector{"workload": w.Spec.Selector, "service": service.Spec.Selector, "budget": budget.Spec.Selector}
			for i, spread := range w.Spec.Template.Spec.TopologySpreadConstraints {
				selectors[fmt.Sprint("spread ", i)] = spread.LabelSelector
			}
			for of, s := range selectors {
				if got := m.selected(s); got != name {
					t.Errorf("%s: the %s selects %q", name, of, got)
				}
			}
			for _, port := range service.Spec.Ports {
				if w.container().port(port.TargetPort) == 0 {
					t.Errorf("%s: the service names a port %q that the pod lacks", name, port.TargetPort)
				}
			}
			findable := w.Spec.ServiceName == name && service.Spec.ClusterIP == "None" && service.Spec.PublishNotReadyAddresses
			if w.Kind == "StatefulSet" && (!findable || w.Spec.PodManagementPolicy != "Parallel") {
				t.Errorf("%s: its pods must start and have names in DNS before any is ready", name)
			}
		}
	})
}

// The pods are run on loopback, where nothing would refuse them.
func TestPodsMayListenBeyondLoopback(t *testing.T) {
	eachOverlay(t, func(t *testing.T, m manifests) {
		router, host := named(t, m.workloads(), "router").container().Args, named(t, m.workloads(), "host").container().Args
		if !slices.Contains(router, "--tls-proxy") && flagValue(router, "tls-dir") == "" {
			t.Error("routers have no TLS for players")
		}
		if flagValue(router, "link-tls-dir") == "" || flagValue(host, "link-tls-dir") == "" {
			t.Error("links have no TLS")
		}
	})
}

func TestPodsAreConfined(t *testing.T) {
	eachOverlay(t, func(t *testing.T, m manifests) {
		for _, w := range m.workloads() {
			pod, c := w.Spec.Template.Spec, w.container()
			for fault, found := range map[string]bool{
				"gets service links":    pod.EnableServiceLinks == nil || *pod.EnableServiceLinks,
				"can write to its root": !c.SecurityContext.ReadOnlyRootFilesystem,
				"has no CPU request":    c.Resources.Requests["cpu"] == "",
				"has no memory limit":   c.Resources.Limits["memory"] == "",
				"is not spread":         len(pod.TopologySpreadConstraints) == 0,
			} {
				if found {
					t.Errorf("%s %s", w.Metadata.Name, fault)
				}
			}
		}
	})
}

func TestAPodThatStopsHasTimeAndASuccessor(t *testing.T) {
	const parking = 11 * time.Second
	eachOverlay(t, func(t *testing.T, m manifests) {
		for name, flag := range map[string]string{"host": "drain-deadline", "router": "stop-delay"} {
			w := named(t, m.workloads(), name)
			needs := cluster.Must(time.ParseDuration(flagValue(w.container().Args, flag)))(t) + parking
			if has := time.Duration(w.Spec.Template.Spec.TerminationGracePeriodSeconds) * time.Second; has <= needs {
				t.Errorf("%s has %s to stop, and may need %s", name, has, needs)
			}
			scaler := named(t, m.all("HorizontalPodAutoscaler"), name).Spec
			if scaler.ScaleTargetRef.Kind != w.Kind || scaler.ScaleTargetRef.Name != name || w.Spec.Replicas != 0 {
				t.Errorf("%s: the autoscaler of %v must own its replicas, which are %d", name, scaler.ScaleTargetRef, w.Spec.Replicas)
			}
			if away := named(t, m.all("PodDisruptionBudget"), name).Spec.MaxUnavailable; away != 1 || scaler.MinReplicas <= away {
				t.Errorf("%s: %d of %d pods may be away", name, away, scaler.MinReplicas)
			}
		}
	})
}

func TestStoresAreTheVersionsThatTheTestsRun(t *testing.T) {
	m := render(t, "complete")
	for name, module := range map[string]string{"etcd": "go.etcd.io/etcd/server/v3 ", "nats": "nats-io/nats-server/v2 "} {
		version := strings.TrimPrefix(strings.Fields(lineWith(t, "go.mod", module))[1], "v")
		if image := named(t, m.workloads(), name).container().Image; !strings.HasSuffix(image, version) {
			t.Errorf("the image is %s, and go.mod has %s", image, version)
		}
	}
}

// peer is one end of a connection. One with no namespace is outside the cluster.
type peer struct {
	namespace string
	labels    map[string]string
}

// allows reports whether the policies on a pod let it talk to another peer, on a port such as "TCP/53".
func (m manifests) allows(direction string, pod, other peer, port string) bool {
	isolated := false
	for _, policy := range m.all("NetworkPolicy") {
		if pod.namespace != "roomd" || !policy.Spec.PodSelector.matches(pod.labels) || !slices.Contains(policy.Spec.PolicyTypes, direction) {
			continue
		}
		isolated = true
		for _, r := range map[string][]rule{"Ingress": policy.Spec.Ingress, "Egress": policy.Spec.Egress}[direction] {
			if r.hasPort(port) && r.hasPeer(other) {
				return true
			}
		}
	}
	return !isolated
}

func (r rule) hasPort(port string) bool {
	for _, p := range r.Ports {
		if fmt.Sprintf("%s/%d", cmp.Or(p.Protocol, "TCP"), p.Port) == port {
			return true
		}
	}
	return len(r.Ports) == 0
}

func (r rule) hasPeer(other peer) bool {
	peers := slices.Concat(r.From, r.To)
	for _, p := range peers {
		inPlace := other.namespace == "roomd"
		if p.IPBlock != nil {
			inPlace = other.namespace == ""
		} else if p.NamespaceSelector != nil {
			inPlace = p.NamespaceSelector.matches(map[string]string{"kubernetes.io/metadata.name": other.namespace})
		}
		if inPlace && (p.PodSelector == nil || p.PodSelector.matches(other.labels)) {
			return true
		}
	}
	return len(peers) == 0
}

func TestPoliciesOpenOnlyTheNeededPaths(t *testing.T) {
	eachOverlay(t, func(t *testing.T, m manifests) {
		peers := map[string]peer{
			"dns":       {"kube-system", map[string]string{"k8s-app": "kube-dns"}},
			"other-pod": {"roomd", nil},
			"scraper":   {"monitoring", nil},
			"outside":   {},
		}
		ports := map[string][]string{"dns": {"UDP/53", "TCP/53"}, "outside": {"TCP/443", "TCP/2379", "TCP/4222"}}
		want := []string{"router host TCP/7401", "scraper router TCP/7490", "scraper host TCP/7490"}
		for anyone := range peers {
			want = append(want, anyone+" router TCP/7400", anyone+" router TCP/7480")
		}
		for _, w := range m.workloads() {
			name := w.Metadata.Name
			peers[name] = peer{"roomd", w.labels()}
			for _, port := range w.container().Ports {
				ports[name] = append(ports[name], fmt.Sprint("TCP/", port.ContainerPort))
			}
			want = append(want, name+" dns UDP/53", name+" dns TCP/53")
		}
		etcd, nats := "outside", "outside"
		if _, bundled := peers["etcd"]; bundled {
			etcd, nats = "etcd", "nats"
			want = append(want, "etcd etcd TCP/2380", "nats nats TCP/6222")
		}
		for _, client := range []string{"router", "host"} {
			want = append(want, client+" "+etcd+" TCP/2379", client+" "+nats+" TCP/4222")
		}
		ours := func(name string) bool { return peers[name].labels["app.kubernetes.io/name"] == "roomd" }
		var got []string
		for from, a := range peers {
			for to, b := range peers {
				for _, port := range ports[to] {
					if (ours(from) || ours(to)) && m.allows("Egress", a, b, port) && m.allows("Ingress", b, a, port) {
						got = append(got, from+" "+to+" "+port)
					}
				}
			}
		}
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Errorf("open paths:\n%q\nwant:\n%q", got, want)
		}
	})
}
