// Package hostd is a host's command line, shared by sdk/host and the children
// of `roomd dev` and `roomd serve`.
package hostd

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/game/engine"
	"github.com/roomd-dev/roomd/internal/host"
	"github.com/roomd-dev/roomd/internal/process"
)

type root struct {
	Version process.VersionFlag `help:"Print roomd's version and exit." env:"-"`

	Serve serve `cmd:"" default:"withargs" help:"Run rooms for a cluster (the default)."`
	Bind  bind  `cmd:"" help:"Run rooms as a dedicated server, outside the cluster."`
}

type serve struct {
	process.Flags `embed:""`
	Link          string        `help:"Address to listen on for routers." default:"127.0.0.1:0"`
	Advertise     string        `help:"Address at which routers reach this host (default: that of --link)." placeholder:"HOST:PORT"`
	Build         string        `help:"Name of this build (default: a fingerprint of the executable)." placeholder:"NAME"`
	MaxRooms      int           `help:"The most rooms to take." default:"10000"`
	DrainDeadline time.Duration `help:"How long after SIGTERM to exit, whatever rooms are left." default:"20s"`
	Restarts      bool          `help:"The parent starts a successor at once, so park rooms that cannot move." hidden:""`
	NodeIdle      time.Duration `help:"End a build's Node processes once they have had no room for this long." hidden:""`
	InspectPort   int           `help:"Loopback port for Node's inspector, under --debugging." hidden:""`
	NodeFlags     NodeFlags     `embed:""`

	games []engine.Game
}

// Main runs a host with the given games and returns the exit status. It also
// runs the platform's games, except under bind, or where one of the others has that name.
func Main(ctx context.Context, args []string, games, platform []engine.Game) int {
	commands := &root{Serve: serve{games: engine.Adding(games, platform)}, Bind: bind{games: games}}
	status := process.Program{
		Name:        filepath.Base(os.Args[0]),
		Description: "Run this program's games as a host of a roomd cluster. `serve --help` lists the flags.",
		DefaultName: "the machine's name",
		DefaultHTTP: "127.0.0.1:0",
	}.Main(ctx, commands, args)
	return cmp.Or(commands.Bind.status, status)
}

// Run serves until the process is told to stop.
func (s *serve) Run(ctx context.Context) error {
	if s.MaxRooms < 1 {
		return fmt.Errorf("--max-rooms is %d: it must be at least 1", s.MaxRooms)
	}
	if s.DrainDeadline < 0 {
		return fmt.Errorf("--drain-deadline is %s: it must be at least 0s", s.DrainDeadline)
	}
	secrets, err := s.Resolve()
	if err != nil {
		return err
	}
	listener, err := s.listen(secrets)
	if err != nil {
		return err
	}
	defer listener.Close()
	if s.Name, err = hostName(s.Name); err != nil {
		return err
	}
	if s.Build, err = buildName(s.Build); err != nil {
		return err
	}
	log := s.Logger()
	config := host.Config{
		Name: s.Name, Etcd: s.Etcd, NATS: s.NATS, Replicas: s.Replicas, StoreWait: s.StoreWait, Listener: listener,
		Key: secrets.Key, LinkTLS: secrets.Link, EtcdAccess: secrets.Etcd, NATSAccess: secrets.NATS,
		Advertise: s.Advertise, Build: s.Build, MaxRooms: s.MaxRooms, Games: s.games, Log: log,
		DrainDeadline: s.DrainDeadline, Restarts: s.Restarts, Development: s.Development(), Debugging: s.Debugging,
	}
	if err := s.NodeFlags.configure(ctx, &config, s.InspectPort, s.NodeIdle); err != nil {
		return err
	}
	service, err := host.New(config)
	if err != nil {
		return err
	}
	info := process.Info{GRPC: listener.Addr().String()}
	for _, declared := range service.Games().Types {
		info.Types = append(info.Types, declared.GetName())
	}
	return s.Serve(ctx, log, service, http.NewServeMux(), info)
}

// listen opens the link, and settles the address to advertise.
func (s *serve) listen(secrets process.Secrets) (net.Listener, error) {
	if path, ok := secure.Socket(s.Link); ok {
		s.Advertise = s.Link
		return net.Listen("unix", path)
	}
	if err := s.CheckExposure("--link", s.Link, "--link-tls-dir", secrets.Link); err != nil {
		return nil, err
	}
	listener, err := process.Listen("--link", s.Link)
	if err != nil {
		return nil, err
	}
	if s.Advertise, err = advertised(s.Advertise, listener.Addr().(*net.TCPAddr)); err != nil {
		_ = listener.Close()
		return nil, err
	}
	return listener, nil
}

// hostName is the given name, or else the machine's.
func hostName(given string) (string, error) {
	if given != "" {
		return given, nil
	}
	name, err := os.Hostname()
	if err != nil {
		return "", fmt.Errorf("name this host: %w: give --name", err)
	}
	return name, nil
}

// buildName is the given name, or else a fingerprint of the executable.
func buildName(given string) (string, error) {
	if given != "" {
		return given, nil
	}
	path, err := os.Executable()
	if err == nil {
		given, err = process.Fingerprint(path)
	}
	if err != nil {
		return "", fmt.Errorf("%w: give --build", err)
	}
	return given, nil
}

// advertised is the address that routers should dial.
func advertised(given string, listening *net.TCPAddr) (string, error) {
	if given == "" {
		if listening.IP.IsUnspecified() {
			return "", fmt.Errorf("--link listens on every interface, so routers cannot tell where to dial: give --advertise HOST:%d", listening.Port)
		}
		return listening.String(), nil
	}
	host, port, err := net.SplitHostPort(given)
	if err != nil || host == "" || net.ParseIP(host).IsUnspecified() || port == "" || port == "0" {
		return "", fmt.Errorf("--advertise %q is not an address that routers can dial: write HOST:PORT", given)
	}
	return given, nil
}
