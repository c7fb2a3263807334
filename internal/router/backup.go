package router

import (
	"bufio"
	"context"
	"errors"
	"io"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/cluster/backup"
	"github.com/roomd-dev/roomd/internal/snapshot"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

var backupDesc = prometheus.NewDesc("roomd_cluster_last_backup_timestamp_seconds", "When the last complete backup was made, or 0.", nil, nil)

type backupService struct {
	roomdv1.UnimplementedBackupServiceServer
	*Router
}

func (s backupService) Backup(req *roomdv1.BackupRequest, stream roomdv1.BackupService_BackupServer) error {
	file := bufio.NewWriterSize(backup.Sender(func(chunk []byte) error {
		return stream.Send(&roomdv1.BackupResponse{Chunk: chunk})
	}), limits.BackupChunk)
	return s.onStores(stream.Context(), func(ctx context.Context, stores backup.Stores) error {
		if err := stores.Write(ctx, file, req.GetKeys()); err != nil {
			return err
		}
		s.cfg.Log.Info("made a backup", "by", creator(caller(ctx)), "keys", req.GetKeys())
		return file.Flush()
	})
}

func (s backupService) Restore(stream roomdv1.BackupService_RestoreServer) error {
	options, err := stream.Recv()
	if errors.Is(err, io.EOF) || len(options.GetChunk()) > 0 {
		return apierr.New(apierr.Invalid, "the first request must hold only the options")
	} else if err != nil {
		return err
	}
	open := func() (io.Reader, error) {
		return backup.Receiver(func() ([]byte, error) {
			req, err := stream.Recv()
			if err == nil && len(req.GetChunk()) == 0 {
				err = io.EOF
			}
			return req.GetChunk(), err
		}), stream.Send(&roomdv1.RestoreResponse{SendFile: true})
	}
	return s.onStores(stream.Context(), func(ctx context.Context, stores backup.Stores) error {
		notes, err := stores.Restore(ctx, open, options.GetMoved())
		if err != nil {
			return err
		}
		s.cfg.Log.Info("restored a backup", "by", creator(caller(ctx)), "moved", options.GetMoved())
		return stream.Send(&roomdv1.RestoreResponse{Notes: notes})
	})
}

// onStores does work that ends with its call or with the router.
func (s backupService) onStores(ctx context.Context, work func(context.Context, backup.Stores) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.stopping, cancel)()
	err := work(ctx, backup.Stores{Records: s.store, Logs: s.events, Live: true})
	_, typed := errors.AsType[*apierr.Error](err)
	switch {
	case err == nil || typed:
		return err
	case s.stopping.Err() != nil:
		return errStopping
	case errors.Is(err, backup.ErrBadFile):
		return invalid(err)
	case errors.Is(err, backup.ErrNotEmpty), errors.Is(err, snapshot.ErrCannotRaise):
		return apierr.New(apierr.Refused, "%v", err)
	}
	return unavailable(err)
}
