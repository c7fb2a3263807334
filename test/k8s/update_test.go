//go:build tools

package k8s

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/internal/process/child"
	"github.com/roomd-dev/roomd/test/cluster"
)

// store is a StatefulSet under Kubernetes' own controllers. The test stands in for the kubelet.
type store struct {
	t    *testing.T
	api  apiServer
	name string
}

func (s store) kubectl(args ...string) string {
	return output(s.t, s.api.kubectl("", append([]string{"-n", "roomd"}, args...)...))
}

// pods waits until all three exist, and returns their ids and which are ready.
func (s store) pods() (ids []string, ready []bool) {
	cluster.Await(s.t, func() error {
		ids, ready = nil, nil
		for line := range strings.Lines(s.kubectl("get", "pods", "-l", "app.kubernetes.io/component="+s.name, "-o",
			`jsonpath={range .items[*]}{.metadata.uid} {.status.conditions[?(@.type=="Ready")].status}{"\n"}{end}`)) {
			ids, ready = append(ids, strings.Fields(line)[0]), append(ready, strings.Contains(line, "True"))
		}
		if len(ids) != 3 {
			return fmt.Errorf("%s has %d pods", s.name, len(ids))
		}
		return nil
	})
	return ids, ready
}

func (s store) setReady(pod int, status string) {
	s.kubectl("patch", "pod", fmt.Sprint(s.name, "-", pod), "--subresource=status", "--type=merge", "-p",
		`{"status":{"phase":"Running","conditions":[{"type":"Ready","status":"`+status+`"}]}}`)
}

// changeWithOneDown changes the pods' template while the first of them is down.
func (s store) changeWithOneDown() (before []string) {
	before, _ = s.pods()
	for pod, status := range []string{"False", "True", "True"} {
		s.setReady(pod, status)
	}
	s.kubectl("wait", "pdb/"+s.name, "--for=jsonpath={.status.currentHealthy}=2")
	s.kubectl("set", "env", "statefulset/"+s.name, "CHANGE="+rand.Text())
	return before
}

func (s store) checkRoll() {
	t, before := s.t, s.changeWithOneDown()
	log := cluster.Must(os.Create(filepath.Join(t.TempDir(), "log")))(t)
	defer log.Close()
	command := strings.Fields(lineWith(t, "docs/deploying.md", "roll.sh "+s.name))
	command[0] = cluster.Must(filepath.Abs(filepath.Join(root, command[0])))(t)
	roll := cluster.Must(child.Start(child.Spec{Command: command, Env: append(s.api.env(), "PATH="+os.Getenv("PATH")), Output: log}))(t)
	defer roll.Kill()
	cluster.Await(t, func() error {
		if printed := string(cluster.Must(os.ReadFile(log.Name()))(t)); strings.Count(printed, s.name+"-2 must wait") < 2 {
			return fmt.Errorf("roll.sh has printed: %s", printed)
		}
		return nil
	})
	if now, _ := s.pods(); now[1] != before[1] || now[2] != before[2] {
		t.Fatal("a pod was stopped while another was down")
	}
	cluster.Await(t, func() error {
		_, ready := s.pods()
		if strings.Count(fmt.Sprint(ready), "false") > 1 {
			t.Fatalf("the quorum is lost: %v", ready)
		}
		for pod := range ready {
			if !ready[pod] {
				s.setReady(pod, "True")
			}
		}
		select {
		case <-roll.Done():
			return roll.Wait()
		default:
			return errors.New("roll.sh has not ended")
		}
	})
	after, _ := s.pods()
	for pod := range after {
		if after[pod] == before[pod] {
			t.Errorf("pod %d was not replaced", pod)
		}
	}
}

func testStoreUpdates(t *testing.T, api apiServer, m manifests) {
	start(t, "kube-controller-manager", api.env(), tool(t, "kube-controller-manager"), "--kubeconfig="+filepath.Join(api.dir, "kubeconfig"),
		"--controllers=statefulset,disruption,serviceaccount", "--leader-elect=false", "--secure-port=0")
	output(t, api.kubectl(m.text, "apply", "-f", "-"))
	for _, name := range []string{"etcd", "nats"} {
		store{t, api, name}.checkRoll()
	}

	t.Run("a rolling update is caught", func(t *testing.T) {
		s := store{t, api, "etcd"}
		s.kubectl("patch", "statefulset/etcd", "--type=merge", "-p", `{"spec":{"updateStrategy":{"type":"RollingUpdate"}}}`)
		before := s.changeWithOneDown()
		cluster.Await(t, func() error {
			if now, _ := s.pods(); now[2] == before[2] {
				return errors.New("the controller has stopped no second pod")
			}
			return nil
		})
	})
}
