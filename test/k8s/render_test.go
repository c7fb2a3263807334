//go:build tools

package k8s

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/roomd-dev/roomd/test/cluster"
)

const root = "../.."

// object holds the fields that the tests read, of every kind.
type object struct {
	Kind     string
	Metadata struct{ Name string }
	Data     map[string]string
	Spec     struct {
		Replicas, MinReplicas, MaxUnavailable int
		Selector, PodSelector                 selector
		Template                              struct {
			Metadata struct{ Labels map[string]string }
			Spec     podSpec
		}
		ServiceName, ClusterIP, PodManagementPolicy string
		PublishNotReadyAddresses                    bool
		Ports                                       []struct{ TargetPort string }
		ScaleTargetRef                              struct{ Kind, Name string }
		PolicyTypes                                 []string
		Ingress, Egress                             []rule
	}
}

type podSpec struct {
	TerminationGracePeriodSeconds int
	EnableServiceLinks            *bool
	TopologySpreadConstraints     []struct{ LabelSelector selector }
	InitContainers, Containers    []container
	Volumes                       []struct {
		Name      string
		EmptyDir  *struct{}
		ConfigMap struct{ Name string }
		Secret    struct {
			SecretName string
			Items      []struct{ Key, Path string }
		}
	}
}

type container struct {
	Image         string
	Command, Args []string
	EnvFrom       []struct{ ConfigMapRef struct{ Name string } }
	Env           []struct {
		Name, Value string
		ValueFrom   struct {
			FieldRef     struct{ FieldPath string }
			SecretKeyRef struct{ Name, Key string }
		}
	}
	Ports []struct {
		Name          string
		ContainerPort int
	}
	StartupProbe, LivenessProbe, ReadinessProbe probe
	VolumeMounts                                []struct {
		Name, MountPath string
		ReadOnly        bool
	}
	SecurityContext struct{ ReadOnlyRootFilesystem bool }
	Resources       struct{ Requests, Limits map[string]string }
}

type probe struct{ HTTPGet struct{ Path, Port string } }

type rule struct {
	From, To []struct {
		PodSelector, NamespaceSelector *selector
		IPBlock                        *struct{ CIDR string }
	}
	Ports []struct {
		Port     int
		Protocol string
	}
}

type selector struct {
	MatchLabels      map[string]string
	MatchExpressions []struct {
		Key, Operator string
		Values        []string
	}
}

// UnmarshalJSON also takes a Service's selector, which is a bare map.
func (s *selector) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &s.MatchLabels) == nil {
		return nil
	}
	s.MatchLabels = nil
	type plain selector
	return json.Unmarshal(data, (*plain)(s))
}

func (s selector) matches(labels map[string]string) bool {
	for key, value := range s.MatchLabels {
		if labels[key] != value {
			return false
		}
	}
	for _, e := range s.MatchExpressions {
		if e.Operator != "In" || !slices.Contains(e.Values, labels[e.Key]) {
			return false
		}
	}
	return true
}

func (o object) labels() map[string]string { return o.Spec.Template.Metadata.Labels }

func (o object) container() container { return o.Spec.Template.Spec.Containers[0] }

// port is the number of a named port, or 0.
func (c container) port(name string) int {
	for _, port := range c.Ports {
		if port.Name == name {
			return port.ContainerPort
		}
	}
	return 0
}

// flagValue is the value of an argument written --name=value, or "".
func flagValue(args []string, name string) string {
	for _, arg := range args {
		if value, ok := strings.CutPrefix(arg, "--"+name+"="); ok {
			return value
		}
	}
	return ""
}

// manifests is a rendered overlay.
type manifests struct {
	text    string
	objects []object
}

func (m manifests) all(kinds ...string) []object {
	return slices.DeleteFunc(slices.Clone(m.objects), func(o object) bool { return !slices.Contains(kinds, o.Kind) })
}

func (m manifests) workloads() []object { return m.all("Deployment", "StatefulSet") }

func named(t *testing.T, objects []object, name string) object {
	t.Helper()
	i := slices.IndexFunc(objects, func(o object) bool { return o.Metadata.Name == name })
	if i < 0 {
		t.Fatalf("the manifests lack %q", name)
	}
	return objects[i]
}

// eachOverlay runs a subtest on each folder of deploy/k8s/overlays.
func eachOverlay(t *testing.T, test func(*testing.T, manifests)) {
	overlays := cluster.Must(os.ReadDir(root + "/deploy/k8s/overlays"))(t)
	if len(overlays) == 0 {
		t.Fatal("there are no overlays")
	}
	for _, overlay := range overlays {
		t.Run(overlay.Name(), func(t *testing.T) { test(t, render(t, overlay.Name())) })
	}
}

func render(t *testing.T, overlay string) manifests {
	t.Helper()
	// `go test` repeats a cached pass unless the test itself opened the folder that changed.
	cluster.Check(t, filepath.WalkDir(root+"/deploy/k8s", func(_ string, _ fs.DirEntry, err error) error { return err }))
	m := manifests{text: output(t, exec.Command(tool(t, "kustomize"), "build", root+"/deploy/k8s/overlays/"+overlay))}
	for documents := yaml.NewDecoder(strings.NewReader(m.text)); ; {
		var document any
		err := documents.Decode(&document)
		if errors.Is(err, io.EOF) {
			return m
		}
		cluster.Check(t, err)
		var o object
		cluster.Check(t, json.Unmarshal(cluster.Must(json.Marshal(document))(t), &o))
		m.objects = append(m.objects, o)
	}
}

func tool(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Fatalf("%v: `.ci/run tools_tests` installs it and runs these tests", err)
	}
	return path
}

// output runs a command that must succeed, and returns its standard output.
func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return string(out)
}

// lineWith is the first line of one of the repository's files to hold some text.
func lineWith(t *testing.T, file, text string) string {
	t.Helper()
	for line := range strings.Lines(string(cluster.Must(os.ReadFile(filepath.Join(root, file)))(t))) {
		if strings.Contains(line, text) {
			return strings.TrimSpace(line)
		}
	}
	t.Fatalf("%s has no line with %q", file, text)
	return ""
}
