package embedded

import (
	"fmt"
	"os"
	"strings"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// lastWords is a logger that prints only the error for which etcd ends the process, with status 1.
func lastWords() *zap.Logger {
	format := zapcore.NewConsoleEncoder(zapcore.EncoderConfig{MessageKey: "message", ConsoleSeparator: " "})
	return zap.New(zapcore.NewCore(format, zapcore.AddSync(explainer{}), zapcore.PanicLevel), zap.WithPanicHook(zapcore.WriteThenFatal))
}

type explainer struct{}

func (explainer) Write(line []byte) (int, error) {
	_, err := fmt.Fprint(os.Stderr, explainEnd(string(line)))
	return len(line), err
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
