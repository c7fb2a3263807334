package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"github.com/roomd-dev/roomd/internal/process"
)

const (
	scrapeTimeout = 2 * time.Second // for one child
	maxScrapes    = 4
	// instanceLabel tells the processes apart, as it would if each were scraped by itself.
	instanceLabel = "instance"
)

// serveMetrics serves every process's metrics on one port, since the children's ports change.
func (c *Cluster) serveMetrics(addr string) error {
	listener, err := process.Listen("--metrics", addr)
	if err != nil {
		return err
	}
	own := prometheus.NewRegistry()
	prometheus.WrapRegistererWith(prometheus.Labels{instanceLabel: c.config.named(c.console.name)}, own).MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	all := prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) {
		c.mu.Lock()
		children := slices.Concat(up(c.routers.children), up(c.hosts.children))
		c.mu.Unlock()
		sources := prometheus.Gatherers{own}
		for _, child := range children {
			sources = append(sources, prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) { return scrape(child) }))
		}
		return sources.Gather()
	})
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(all, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes, ErrorHandling: promhttp.ContinueOnError}))
	server := &http.Server{Handler: routes, ReadTimeout: scrapeTimeout, IdleTimeout: time.Minute}
	c.upkeep.Go(func(ctx context.Context) {
		defer context.AfterFunc(ctx, func() { _ = server.Close() })()
		_ = server.Serve(listener) // it ends only when closed
	})
	return nil
}

var scraper = &http.Client{Timeout: scrapeTimeout, Transport: &http.Transport{DisableKeepAlives: true, DisableCompression: true}}

func scrape(child process.Info) (families []*dto.MetricFamily, _ error) {
	req, err := http.NewRequest(http.MethodGet, "http://"+child.Metrics+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	format := expfmt.NewFormat(expfmt.TypeProtoDelim)
	req.Header.Set("Accept", string(format))
	resp, err := scraper.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	for decoder := expfmt.NewDecoder(resp.Body, format); ; {
		family := new(dto.MetricFamily)
		if err := decoder.Decode(family); errors.Is(err, io.EOF) {
			return families, nil
		} else if err != nil {
			return nil, fmt.Errorf("read the metrics of %s: %w", child.Name, err)
		}
		for _, metric := range family.GetMetric() {
			metric.Label = append(metric.Label, &dto.LabelPair{Name: new(instanceLabel), Value: new(child.Name)})
		}
		families = append(families, family)
	}
}
