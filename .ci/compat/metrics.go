package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

const clusterTimeout = 2 * time.Minute

var (
	typeLine   = regexp.MustCompile(`(?m)^# TYPE (roomd_\w+ \w+)`)
	seriesLine = regexp.MustCompile(`(?m)^(roomd_\w+)\{(.*)\}`)
)

// metrics lists what the router and the host of a dev cluster export: each
// metric with its type, and each value of each of its labels.
func metrics() (lines []string, _ error) {
	if err := buildCommands(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), clusterTimeout)
	defer cancel()
	dir := filepath.Join(scratch, "cluster")
	dev := exec.CommandContext(ctx, filepath.Join(scratch, "roomd"),
		"dev", "--json", "--data-dir", dir, "--hosts=1", "--grpc=127.0.0.1:0", "--http=127.0.0.1:0")
	dev.Stderr = os.Stderr
	out, err := dev.StdoutPipe()
	if err == nil {
		err = dev.Start()
	}
	if err != nil {
		return nil, err
	}
	defer func() {
		cancel()
		_ = dev.Wait() // it was killed, and its children die with it
	}()
	if _, err := bufio.NewReader(out).ReadString('\n'); err != nil {
		return nil, fmt.Errorf("roomd dev did not become ready: %w", err)
	}
	for _, name := range []string{"router-1", "host-1"} {
		page, err := scrape(filepath.Join(dir, "ready", name+".json"))
		if err != nil {
			return nil, fmt.Errorf("read the metrics of %s: %w", name, err)
		}
		for _, metric := range typeLine.FindAllStringSubmatch(page, -1) {
			lines = append(lines, metric[1])
		}
		for _, series := range seriesLine.FindAllStringSubmatch(page, -1) {
			// A histogram's buckets are not covered, and its _count has the same labels as its _sum.
			if strings.HasSuffix(series[1], "_bucket") || strings.HasSuffix(series[1], "_sum") {
				continue
			}
			for label := range strings.SplitSeq(series[2], ",") {
				lines = append(lines, series[1]+" "+label)
			}
		}
	}
	return lines, nil
}

// scrape gets the metrics of the process that wrote a ready file.
func scrape(readyFile string) (string, error) {
	var process struct{ HTTP string }
	data, err := os.ReadFile(readyFile)
	if err == nil {
		err = json.Unmarshal(data, &process)
	}
	if err != nil {
		return "", err
	}
	resp, err := http.Get("http://" + process.HTTP + "/metrics")
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	page, err := io.ReadAll(resp.Body)
	return string(page), err
}
