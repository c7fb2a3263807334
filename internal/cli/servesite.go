package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/cli/site"
	"github.com/roomd-dev/roomd/internal/process"
)

// siteVariable holds the site.Options for the router of `roomd serve`, as JSON.
const siteVariable = "ROOMD_SITE_OPTIONS"

// siteVariables settles which folder is the site, if any, and returns what tells the router.
func (c *serveCommand) siteVariables(dataDir, tlsDir string) ([]string, error) {
	if c.Site == "" && c.Game != "" {
		if _, err := os.Stat(filepath.Join(filepath.Dir(c.Game), site.Index)); err == nil {
			c.Site = filepath.Dir(c.Game)
		}
	}
	if c.Site == "" {
		return []string{siteVariable + "="}, nil
	}
	if _, err := os.Stat(filepath.Join(c.Site, site.Index)); err != nil {
		return nil, fmt.Errorf("--site %s has no first page: %w", c.Site, err)
	}
	wd, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	absolute := func(path string) string {
		if path == "" || filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(wd, path)
	}
	options := site.Options{Dir: absolute(c.Site), Game: absolute(c.Game), Private: []string{absolute(dataDir)}}
	if tlsDir != "" {
		options.Private = append(options.Private, tlsDir)
	}
	if c.Peers.SecretFile != "" {
		options.Private = append(options.Private, absolute(c.Peers.SecretFile))
	}
	if len(c.Command) > 0 && c.Game == "" {
		program, _ := exec.LookPath(c.Command[0]) // configure has found it
		options.Game = absolute(program)
	}
	encoded, err := json.Marshal(options)
	return []string{siteVariable + "=" + string(encoded)}, err
}

// mountSite is the routerd.Site of `roomd serve`.
func mountSite(routes *http.ServeMux, _ auth.Key, _, _ string) (stop func(), err error) {
	if encoded := os.Getenv(siteVariable); encoded != "" {
		var options site.Options
		if err = json.Unmarshal([]byte(encoded), &options); err == nil {
			routes.Handle("/", process.Downloads(site.Publish(options, os.Stderr)))
		}
	}
	return func() {}, err
}
