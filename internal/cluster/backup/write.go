package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/base/logstream"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/deployment"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/snapshot"
)

// Stores are a cluster's.
type Stores struct {
	Records *presence.Store
	Logs    *snapshot.Store
	// Live says that rooms may be playing: they are a router's, or one machine's of three.
	Live bool
}

// saving is one backup under way.
type saving struct {
	Stores
	file    *writer
	bundles map[string]bool // those in the file

	mu   sync.Mutex
	sick map[logstream.Number]bool // the streams that cannot be read
	// emitted holds, for each room that had a record, the last counter that its saved state accounts for.
	emitted    map[string]uint64
	unreadable []string
}

// Write writes a backup. With keys it includes webhooks' and backends' secrets, and their URLs' logins and queries.
// What cannot be read is named in the file, and is no error.
//
// The order of its reads makes the file consistent:
//
//  1. All records, at one revision, so that no two open rooms share a key.
//  2. Each room's log, which is no older than its record.
//  3. The deployments again, since a saved state may be from a build that is newer than step 1.
//  4. The events. An event leaves its outbox only once the stream has it, so none
//     is missing. Those that came after a room's saved state are left out.
func (s Stores) Write(ctx context.Context, to io.Writer, keys bool) error {
	settings, err := s.Logs.Settings(ctx)
	if err != nil {
		return err
	}
	b := &saving{Stores: s, bundles: map[string]bool{}, sick: map[logstream.Number]bool{}, emitted: map[string]uint64{}}
	if b.file, err = newWriter(to); err != nil {
		return err
	}
	header := &clusterpb.BackupHeader{BeganAt: timestamppb.Now(), Settings: settings, Live: s.Live}
	if err := b.file.add(&clusterpb.BackupItem{Item: &clusterpb.BackupItem_Header{Header: header}}); err != nil {
		return err
	}
	cursors, err := b.save(ctx, keys)
	if err != nil {
		return err
	}
	slices.Sort(b.unreadable)
	trailer := &clusterpb.BackupTrailer{Cursors: cursors, Unreadable: b.unreadable}
	if err := b.file.add(&clusterpb.BackupItem{Item: &clusterpb.BackupItem_Trailer{Trailer: trailer}}); err != nil {
		return err
	}
	if err := b.file.end(); err != nil {
		return err
	}
	if len(b.unreadable) == 0 {
		_ = s.Records.NoteBackup(ctx, time.Now()) // a full etcd is no reason to lose the file
	}
	return nil
}

func (b *saving) save(ctx context.Context, keys bool) ([]*clusterpb.CursorSpan, error) {
	logged, err := b.listLogs(ctx)
	if err != nil {
		return nil, err
	}
	var around interval
	if _, around.before, err = b.Logs.EventBounds(ctx); err != nil {
		return nil, err
	}
	first, err := b.Records.Survey(ctx)
	if err != nil {
		return nil, err
	}
	if first.Restoring {
		return nil, presence.ErrRestoring
	}
	if _, around.after, err = b.Logs.EventBounds(ctx); err != nil {
		return nil, err
	}
	if err := b.saveEndpoints(first, keys); err != nil {
		return nil, err
	}
	if err := b.saveBundles(ctx, first.Deployments); err != nil {
		return nil, err
	}
	if err := b.saveRooms(ctx, first, logged); err != nil {
		return nil, err
	}
	last, err := b.Records.Survey(ctx)
	if err != nil {
		return nil, err
	}
	if err := b.saveDeclarations(ctx, first, last); err != nil {
		return nil, err
	}
	return b.saveEvents(ctx, around)
}

func (b *saving) report(text string, args ...any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unreadable = append(b.unreadable, fmt.Sprintf(text, args...))
}

func (b *saving) saveBundles(ctx context.Context, all deployment.All) error {
	for _, game := range slices.Sorted(maps.Keys(all)) {
		for _, build := range all[game].GetBuilds() {
			if b.bundles[build.GetId()] {
				continue
			}
			bundle, err := b.Logs.Bundle(ctx, build.GetId())
			if errors.Is(err, snapshot.ErrNoBundle) {
				continue // it may just have been pruned
			}
			if err == nil {
				err = b.file.add(&clusterpb.BackupItem{Item: &clusterpb.BackupItem_Bundle{Bundle: bundle}})
			}
			if err != nil {
				return err
			}
			b.bundles[build.GetId()] = true
		}
	}
	return nil
}

// saveDeclarations saves the types and deployments of the last survey, with any
// builds that have been dropped since the first, which a saved room may still be on.
func (b *saving) saveDeclarations(ctx context.Context, first, last presence.Survey) error {
	if err := b.saveBundles(ctx, last.Deployments); err != nil {
		return err
	}
	var items []*clusterpb.BackupItem
	all := deployment.All{}
	maps.Copy(all, first.Deployments)
	maps.Copy(all, last.Deployments)
	for _, game := range slices.Sorted(maps.Keys(all)) {
		d := proto.CloneOf(all[game])
		for _, build := range first.Deployments[game].GetBuilds() {
			if deployment.Find(d, build.GetId()) == nil && b.bundles[build.GetId()] {
				d.Builds = append(d.Builds, build)
			}
		}
		for _, build := range d.GetBuilds() {
			if !b.bundles[build.GetId()] {
				b.report("build %s of %s: %v", build.GetId(), game, snapshot.ErrNoBundle)
			}
		}
		items = append(items, &clusterpb.BackupItem{Item: &clusterpb.BackupItem_Deployment{Deployment: &clusterpb.BackupDeployment{Game: game, Deployment: d}}})
	}
	for _, name := range slices.Sorted(maps.Keys(last.Types)) {
		items = append(items, &clusterpb.BackupItem{Item: &clusterpb.BackupItem_Type{Type: last.Types[name]}})
	}
	for _, err := range last.UnreadableDeclarations {
		b.report("%v", err)
	}
	for _, item := range items {
		if err := b.file.add(item); err != nil {
			return err
		}
	}
	return nil
}
