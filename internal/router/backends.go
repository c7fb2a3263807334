package router

import (
	"context"
	"time"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/cluster/backend"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

type backendService struct {
	roomdv1.UnimplementedBackendServiceServer
	*Router
}

func (s backendService) endpoints() endpoints { return endpoints{s.store.Backends(), s.cfg.Log} }

func (s backendService) AddBackend(ctx context.Context, req *roomdv1.AddBackendRequest) (*roomdv1.AddBackendResponse, error) {
	if err := s.endpoints().checkNew(ctx, req.GetName(), req.GetUrl(), req.GetPrivateNetwork(), limits.Backends); err != nil {
		return nil, err
	}
	record, secret, err := s.endpoints().add(ctx, &clusterpb.Webhook{Name: req.GetName(), Url: req.GetUrl()})
	if err != nil {
		return nil, err
	}
	if record.GetUrl() != req.GetUrl() {
		return nil, apierr.New(apierr.Refused, "backend %s exists with another URL: move it with roomd backends set-url, which keeps its secret", req.GetName())
	}
	return &roomdv1.AddBackendResponse{Backend: backend.Describe(record, time.Now()), Secret: secret}, nil
}

func (s backendService) ListBackends(ctx context.Context, _ *roomdv1.ListBackendsRequest) (*roomdv1.ListBackendsResponse, error) {
	records, err := s.endpoints().List(ctx)
	if err != nil {
		return nil, unavailable(err)
	}
	resp := new(roomdv1.ListBackendsResponse)
	for _, record := range records {
		resp.Backends = append(resp.Backends, backend.Describe(record, time.Now()))
	}
	return resp, nil
}

func (s backendService) RemoveBackend(ctx context.Context, req *roomdv1.RemoveBackendRequest) (*roomdv1.RemoveBackendResponse, error) {
	return &roomdv1.RemoveBackendResponse{}, s.endpoints().remove(ctx, req.GetName())
}

func (s backendService) PauseBackend(ctx context.Context, req *roomdv1.PauseBackendRequest) (*roomdv1.PauseBackendResponse, error) {
	record, err := s.endpoints().pause(ctx, req.GetName())
	return &roomdv1.PauseBackendResponse{Backend: backend.Describe(record, time.Now())}, err
}

func (s backendService) ResumeBackend(ctx context.Context, req *roomdv1.ResumeBackendRequest) (*roomdv1.ResumeBackendResponse, error) {
	record, secret, err := s.endpoints().resume(ctx, req.GetName())
	return &roomdv1.ResumeBackendResponse{Backend: backend.Describe(record, time.Now()), Secret: secret}, err
}

func (s backendService) SetBackendUrl(ctx context.Context, req *roomdv1.SetBackendUrlRequest) (*roomdv1.SetBackendUrlResponse, error) {
	record, err := s.endpoints().setURL(ctx, req.GetName(), req.GetUrl(), req.GetPrivateNetwork())
	return &roomdv1.SetBackendUrlResponse{Backend: backend.Describe(record, time.Now())}, err
}

func (s backendService) RotateBackendSecret(ctx context.Context, req *roomdv1.RotateBackendSecretRequest) (*roomdv1.RotateBackendSecretResponse, error) {
	record, err := s.endpoints().rotate(ctx, req.GetName(), req.GetOverlap())
	return &roomdv1.RotateBackendSecretResponse{Backend: backend.Describe(record, time.Now()), Secret: record.GetSecret()}, err
}
