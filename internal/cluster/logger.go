package cluster

import (
	"context"
	"fmt"
	"io"
	"log/slog"

	"github.com/hashicorp/go-hclog"
)

// raftLogger passes Raft's own messages on at debug level. While a node is away they
// repeat many times a second what the alarms say once.
type raftLogger struct{ log *slog.Logger }

func newRaftLogger(log *slog.Logger) hclog.Logger {
	logger := hclog.NewInterceptLogger(&hclog.LoggerOptions{Output: io.Discard, Level: hclog.Off})
	logger.RegisterSink(raftLogger{log})
	return logger
}

func (c raftLogger) Accept(_ string, level hclog.Level, message string, args ...any) {
	if level < hclog.Info || !c.log.Enabled(context.Background(), slog.LevelDebug) {
		return
	}
	fields := []any{"level", level.String()}
	for i := 0; i+1 < len(args); i += 2 {
		value := fmt.Sprint(args[i+1])
		if format, ok := args[i+1].(hclog.Format); ok && len(format) > 0 {
			value = fmt.Sprintf(fmt.Sprint(format[0]), format[1:]...)
		}
		fields = append(fields, fmt.Sprint(args[i]), value)
	}
	c.log.Debug(message, slog.Group("raft", fields...))
}
