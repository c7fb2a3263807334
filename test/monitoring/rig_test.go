// Package monitoring_test checks the metrics and logs of real processes, and
// the rules and dashboard under deploy/monitoring against them.
package monitoring_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/roomd-dev/roomd/test/cluster"
)

func TestMain(m *testing.M) {
	cluster.Parallel(4)
	m.Run()
}

const (
	alertsFile    = "../../deploy/monitoring/alerts.yaml"
	dashboardFile = "../../deploy/monitoring/dashboard.json"
)

func get(url string) ([]byte, error) {
	resp, err := (&http.Client{Timeout: cluster.Timeout}).Get(url)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %s", url, resp.Status, body)
	}
	return body, err
}

// scrape returns the value of each of roomd's series, under its name and labels.
func scrape(t *testing.T, processes ...*cluster.Process) map[string]float64 {
	t.Helper()
	series := map[string]float64{}
	for _, p := range processes {
		for line := range strings.Lines(string(cluster.Must(get("http://" + cmp.Or(p.Metrics, p.HTTP) + "/metrics"))(t))) {
			if fields := strings.Fields(line); strings.HasPrefix(line, "roomd_") {
				series[fields[0]] = cluster.Must(strconv.ParseFloat(fields[1], 64))(t)
			}
		}
	}
	return series
}

func awaitSeries(t *testing.T, p *cluster.Process, series string, wanted func(float64) bool) {
	t.Helper()
	cluster.Await(t, func() error {
		if got, ok := scrape(t, p)[series]; !ok || !wanted(got) {
			return fmt.Errorf("%s on %s is %v (exported: %t)", series, p.Name, got, ok)
		}
		return nil
	})
}

func is(want float64) func(float64) bool     { return func(got float64) bool { return got == want } }
func above(least float64) func(float64) bool { return func(got float64) bool { return got > least } }

type alert struct{ Alert, Expr string }

func alerts(t *testing.T) (all []alert) {
	var file struct{ Groups []struct{ Rules []alert } }
	cluster.Check(t, yaml.Unmarshal(cluster.Must(os.ReadFile(alertsFile))(t), &file))
	for _, group := range file.Groups {
		all = append(all, group.Rules...)
	}
	if len(all) == 0 {
		t.Fatal("there are no alerts")
	}
	return all
}

func panelQueries(t *testing.T) (all []string) {
	var file struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	cluster.Check(t, json.Unmarshal(cluster.Must(os.ReadFile(dashboardFile))(t), &file))
	for _, panel := range file.Panels {
		for _, target := range panel.Targets {
			all = append(all, target.Expr)
		}
	}
	if len(all) == 0 {
		t.Fatal("the dashboard has no queries")
	}
	return all
}
