package hostd

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"google.golang.org/grpc"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/external/authority"
	"github.com/roomd-dev/roomd/internal/external/sidecar"
	"github.com/roomd-dev/roomd/internal/external/uplink"
	"github.com/roomd-dev/roomd/internal/game/engine"
	"github.com/roomd-dev/roomd/internal/process"
	"github.com/roomd-dev/roomd/internal/process/devfile"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const defaultMaxRooms = 1000

// mintTimeout is how long one router of a data folder's cluster gets to make a token.
const mintTimeout = 2 * time.Second

type bind struct {
	Addr          []string      `help:"The routers' gRPC addresses, separated by commas." placeholder:"HOST:PORT"`
	Token         string        `help:"A token from 'roomd token --authority TYPE'." placeholder:"TOKEN"`
	TokenFile     string        `help:"File that holds the token. It is read again for each connection." placeholder:"FILE"`
	DataDir       string        `help:"Folder of a development cluster, which supplies --addr and a token (default: .roomd, without --addr)." placeholder:"DIR"`
	TLS           bool          `help:"Connect with TLS, trusting the system's certificates." name:"tls"`
	TLSCA         string        `help:"Connect with TLS, trusting only the authorities in this file." placeholder:"FILE" name:"tls-ca"`
	Name          string        `help:"Name, unique in the cluster and the same at each start (default: ${default_name})." placeholder:"NAME"`
	MaxRooms      uint32        `help:"The most rooms to take (default: 1000, or what the command says)." placeholder:"N"`
	Build         string        `help:"Name of this build (default: a fingerprint of the executable, unless there is a command)." placeholder:"NAME"`
	DrainDeadline time.Duration `help:"How long after SIGTERM to exit, whatever rooms are left." default:"20s"`
	HTTP          string        `help:"Address for /healthz and /readyz, unless there is a command." default:"${default_http}" name:"http"`
	LogLevel      string        `help:"Least level to log: ${enum}." default:"info" enum:"debug,info,warn,error"`
	LogJSON       bool          `help:"Log in JSON." name:"log-json"`
	ReadyFile     string        `hidden:""`
	Lifeline      bool          `hidden:""`
	Command       []string      `arg:"" optional:"" help:"After --, a server to start and offer the binding to, in place of this program's games."`

	games  []engine.Game
	status int // the command's exit status
}

// Run serves until the process is drained or told to stop.
func (b *bind) Run(ctx context.Context) error {
	cfg, err := b.uplink()
	if err != nil {
		return err
	}
	flags := &process.Flags{
		Name: b.Name, DataDir: b.DataDir, HTTP: b.HTTP, LogLevel: b.LogLevel, LogJSON: b.LogJSON, ReadyFile: b.ReadyFile, Lifeline: b.Lifeline,
	}
	cfg.Log = flags.Logger()
	if len(b.Command) > 0 {
		signals := make(chan os.Signal, 2)
		signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
		defer signal.Stop(signals)
		b.status, err = sidecar.Run(ctx, sidecar.Config{Uplink: cfg, Command: b.Command, DrainDeadline: b.DrainDeadline, Signals: signals, Log: cfg.Log})
		return err
	}
	cfg.Attach.MaxRooms = cmp.Or(b.MaxRooms, defaultMaxRooms)
	if cfg.Attach.Build, err = buildName(b.Build); err != nil {
		return err
	}
	server, err := authority.NewServer(authority.Config{Uplink: cfg, Games: b.games, Log: cfg.Log}, b.DrainDeadline)
	if err != nil {
		return err
	}
	return flags.Serve(ctx, cfg.Log, server, http.NewServeMux(), process.Info{})
}

// uplink checks the flags, and finds the cluster that they name.
func (b *bind) uplink() (cfg uplink.Config, err error) {
	if b.Name, err = hostName(b.Name); err != nil {
		return cfg, err
	}
	switch err := limits.CheckName(b.Name); {
	case err != nil:
		return cfg, fmt.Errorf("--name: %w", err)
	case b.DrainDeadline < 0:
		return cfg, fmt.Errorf("--drain-deadline is %s: it must be at least 0s", b.DrainDeadline)
	}
	if cfg.TLS, err = secure.Client(b.TLS, b.TLSCA); err != nil {
		return cfg, fmt.Errorf("--tls-ca: %w", err)
	}
	if cfg.Addrs, err = process.Routers(b.Addr); err != nil {
		return cfg, err
	}
	if len(cfg.Addrs) == 0 {
		b.DataDir = cmp.Or(b.DataDir, devfile.DefaultDir)
		file, err := devfile.Read(b.DataDir)
		if err != nil {
			return cfg, fmt.Errorf("%w, or name a cluster with --addr and --token", err)
		}
		cfg.Addrs, cfg.TLS = file.Addrs(), cmp.Or(file.TLS(), cfg.TLS)
	}
	cfg.Attach = &roomdv1.Attach{Name: b.Name, MaxRooms: b.MaxRooms, Build: b.Build}
	switch {
	case b.Token != "" && b.TokenFile != "":
		err = errors.New("give only one of --token and --token-file")
	case b.Token != "" || b.TokenFile != "":
		cfg.Token = b.givenToken
		_, err = b.givenToken(context.Background())
	case b.DataDir != "":
		cfg.Token = b.devToken
		_, err = devfile.Read(b.DataDir)
	default:
		err = errors.New("--addr needs --token or --token-file: make a token with `roomd token --authority TYPE`")
	}
	return cfg, err
}

func (b *bind) givenToken(context.Context) (string, error) {
	token, flag := b.Token, "--token"
	if b.TokenFile != "" {
		text, err := secure.ReadFile(b.TokenFile)
		if err != nil {
			return "", fmt.Errorf("--token-file: %w", err)
		}
		token, flag = text, "--token-file"
	}
	token, ok := auth.Normalize(token)
	if !ok {
		return "", fmt.Errorf("%s does not hold a token: make one with `roomd token --authority TYPE`", flag)
	}
	return token, nil
}

// devToken has a data folder's cluster make a token for every room type.
func (b *bind) devToken(ctx context.Context) (token string, err error) {
	dev, err := devfile.Read(b.DataDir)
	if err != nil {
		return "", err
	}
	err = errors.New("the cluster has no router")
	for _, addr := range dev.Addrs() {
		if token, err = b.mint(auth.WithToken(ctx, dev.AdminToken), addr, dev.TLS()); err == nil {
			break
		}
	}
	return token, err
}

func (b *bind) mint(ctx context.Context, addr string, config *tls.Config) (string, error) {
	conn, err := grpc.NewClient("passthrough:///"+addr, grpc.WithTransportCredentials(secure.Transport(config)))
	if err != nil {
		return "", err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, mintTimeout)
	defer cancel()
	resp, err := roomdv1.NewOperatorServiceClient(conn).CreateToken(ctx, &roomdv1.CreateTokenRequest{
		Scope: roomdv1.Scope_SCOPE_AUTHORITY, Subject: b.Name, Types: []string{"*"},
	})
	return resp.GetToken(), err
}
