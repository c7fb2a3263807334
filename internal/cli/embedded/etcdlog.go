package embedded

import (
	"os"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// lastWords is a logger that prints only the error for which etcd ends the process, with status 1.
func lastWords() *zap.Logger {
	format := zapcore.NewConsoleEncoder(zapcore.EncoderConfig{NameKey: "name", MessageKey: "message", ConsoleSeparator: " "})
	core := zapcore.NewCore(format, zapcore.Lock(os.Stderr), zapcore.PanicLevel)
	return zap.New(core, zap.WithPanicHook(zapcore.WriteThenFatal)).Named("roomd: etcd cannot go on:")
}
