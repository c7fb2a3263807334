package api

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server" //nolint:depguard // internal/cli/embedded starts only a NATS that is set up rightly
	"google.golang.org/grpc/health/grpc_health_v1"
	reflection "google.golang.org/grpc/reflection/grpc_reflection_v1"

	"github.com/roomd-dev/roomd/test/cluster"
)

func (suite) TestHealthAndReflectionNeedNoToken(t *testing.T) {
	ctx := begin(t)
	conn := cluster.Connect(t, shared.Routers[0].GRPC)
	stream := cluster.Must(reflection.NewServerReflectionClient(conn).ServerReflectionInfo(ctx))(t)
	ask := func(req *reflection.ServerReflectionRequest) *reflection.ServerReflectionResponse {
		cluster.Check(t, stream.Send(req))
		return cluster.Must(stream.Recv())(t)
	}
	var services []string
	listed := ask(&reflection.ServerReflectionRequest{MessageRequest: &reflection.ServerReflectionRequest_ListServices{}})
	for _, service := range listed.GetListServicesResponse().GetService() {
		if name := service.GetName(); !strings.HasPrefix(name, "grpc.") {
			services = append(services, name)
			file := ask(&reflection.ServerReflectionRequest{
				MessageRequest: &reflection.ServerReflectionRequest_FileContainingSymbol{FileContainingSymbol: name},
			})
			if len(file.GetFileDescriptorResponse().GetFileDescriptorProto()) == 0 {
				t.Errorf("reflection does not describe %s: %v", name, file)
			}
		}
	}
	equal(t, "services", sorted(services...), []string{
		"roomd.v1.BackendService", "roomd.v1.BackupService", "roomd.v1.BindingService", "roomd.v1.EventService", "roomd.v1.GuestService", "roomd.v1.OperatorService",
		"roomd.v1.PlayService", "roomd.v1.RoomService", "roomd.v1.StreamService", "roomd.v1.WebhookService",
	})
	for _, service := range append(services, "") {
		health := cluster.Must(grpc_health_v1.NewHealthClient(conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{Service: service}))(t)
		equal(t, "the health of "+service, health.GetStatus(), grpc_health_v1.HealthCheckResponse_SERVING)
	}
}

func (suite) TestReadyzFollowsEtcdAndHealthzDoesNot(t *testing.T) {
	ctx := begin(t)
	c := cluster.New(t, cluster.Options{Routers: 1})
	router, etcd := c.Routers[0], cluster.NewProxy(t, c.Etcd.Addr())
	host := cluster.Must(c.AddHost(ctx, cluster.Spec{Flags: []string{"--etcd", etcd.Addr()}}))(t)
	router.AwaitAnswer(t, "/healthz", http.StatusOK, "ok")
	router.AwaitAnswer(t, "/readyz", http.StatusOK, "ok")
	host.AwaitAnswer(t, "/readyz", http.StatusOK, "ok")

	etcd.Cut()
	host.AwaitAnswer(t, "/readyz", http.StatusServiceUnavailable, "etcd")
	host.AwaitAnswer(t, "/healthz", http.StatusOK, "ok")
	etcd.Heal()
	host.AwaitAnswer(t, "/readyz", http.StatusOK, "ok")
}

// smallNATS starts a NATS with its default max_payload of 1 MiB.
func smallNATS(t *testing.T) string {
	t.Helper()
	s := cluster.Must(server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), NoSigs: true, NoLog: true,
	}))(t)
	s.Start()
	t.Cleanup(func() {
		s.Shutdown()
		s.WaitForShutdown()
	})
	if !s.ReadyForConnections(cluster.Timeout) {
		t.Fatal("NATS did not start")
	}
	return s.Addr().String()
}

func (suite) TestAnUnusableStoreIsNamedAtStart(t *testing.T) {
	ctx := begin(t)
	c := cluster.New(t, cluster.Options{})
	dead := cluster.NewProxy(t, c.Etcd.Addr())
	dead.Cut()
	causes := map[*cluster.Process]string{}
	for cause, flags := range map[string][]string{
		"reach etcd at " + dead.Addr(): {"--etcd", dead.Addr()},
		"reach NATS at " + dead.Addr(): {"--nats", dead.Addr()},
		"set max_payload to 8MB":       {"--nats", smallNATS(t)},
	} {
		causes[cluster.Must(c.AddRouter(ctx, cluster.Spec{Flags: flags, NoWait: true}))(t)] = cause
		causes[cluster.Must(c.AddHost(ctx, cluster.Spec{Flags: flags, NoWait: true}))(t)] = cause
	}
	for _, p := range slices.Concat(c.Routers, c.Hosts) {
		select {
		case <-p.Done():
		case <-ctx.Done():
			t.Fatalf("%s still runs, want it to say %q", p.Name, causes[p])
		}
		if p.Wait() == nil || !strings.Contains(p.Log(), causes[p]) {
			t.Errorf("%s ended with %v, want a failure that says %q:\n%s", p.Name, p.Wait(), causes[p], p.Log())
		}
	}
}
