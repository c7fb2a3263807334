package embedded

import (
	"fmt"
	"os"
	"strings"

	"go.etcd.io/raft/v3"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// lastWords prints only the error for which etcd ends the process, with status 1.
type lastWords struct{ alone bool }

func (w lastWords) logger() *zap.Logger {
	return zap.New(zapcore.NewNopCore(), zap.WithPanicHook(w), zap.WithFatalHook(w))
}

// OnWrite comes in place of a panic or an exit.
func (w lastWords) OnWrite(entry *zapcore.CheckedEntry, fields []zapcore.Field) {
	// Before a campaign, raft looks for changes of members among the entries that it takes for unapplied. At a start
	// etcd may have applied and dropped those before it has told raft. A lone node loses nothing by going on.
	if w.alone && strings.HasPrefix(entry.Message, "error scanning unapplied entries") && strings.HasSuffix(entry.Message, raft.ErrCompacted.Error()) {
		return
	}
	format := zapcore.NewConsoleEncoder(zapcore.EncoderConfig{MessageKey: "message", ConsoleSeparator: " "})
	line, _ := format.EncodeEntry(entry.Entry, fields) // never fails
	_, _ = fmt.Fprint(os.Stderr, explainEnd(line.String()))
	os.Exit(1)
}

// explainEnd adds the cause, if it is known, to etcd's last line.
func explainEnd(line string) string {
	line = "roomd: etcd cannot go on: " + line
	// The leader has named an entry that this replica once said it had.
	if strings.Contains(line, "tocommit(") {
		line += "roomd: this data folder has gone back in time, as a copy or a disk's snapshot does: move it away, and this machine joins as an empty one\n"
	}
	return line
}
