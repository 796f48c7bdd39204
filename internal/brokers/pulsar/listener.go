package pulsar

import (
	"crypto/tls"
	"errors"
	"fmt"
	"strings"

	"github.com/apache/pulsar-client-go/pulsar/log"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"replicator/internal/brokers"
)

// listener is the client's logger. It prints nothing, and picks up what the client reports only
// in its log: that a connection was lost or refused, that a message was passed over, and how
// far a subscription has acknowledged. The tests against a real broker pin these lines.
type listener struct {
	conn *connection
	err  error
}

// The numbers of fields in Pulsar's protocol, whose Go types the client keeps internal.
const (
	commandSendError, sendErrorText    = 8, 4
	commandCloseProducer               = 15
	commandLastID, lastID, lastIDAcked = 30, 1, 3
	idLedger, idEntry                  = 1, 2
)

func (l listener) Debugf(format string, args ...any) {
	if !strings.HasPrefix(format, "Received command") || len(args) != 2 {
		return
	}
	if f, ok := args[1].(frame); ok {
		keepEmpty(f)
	} else if command, ok := args[0].(proto.Message); ok {
		command.ProtoReflect().Range(l.received)
	}
}

func (l listener) received(kind protoreflect.FieldDescriptor, body protoreflect.Value) bool {
	switch kind.Number() {
	case commandCloseProducer:
		l.conn.fail(errLost)
	case commandSendError:
		text := field(body, sendErrorText).String()
		if strings.Contains(text, "maximum message size") {
			l.conn.fail(fmt.Errorf("%w: %s", brokers.ErrTooLarge, text))
		}
		l.conn.fail(fmt.Errorf("the broker refused a message: %s", text))
	case commandLastID:
		last, acked := field(body, lastID), field(body, lastIDAcked)
		end := partitionEnd{last: entryOf(last)}
		end.acked = acked.Message().IsValid() && !entryOf(acked).before(end.last)
		l.conn.lastEnd.Store(&end)
	}
	return true
}

func field(of protoreflect.Value, number protoreflect.FieldNumber) protoreflect.Value {
	return of.Message().Get(of.Message().Descriptor().Fields().ByNumber(number))
}

func entryOf(id protoreflect.Value) position {
	return position{ledger: int64(field(id, idLedger).Uint()), entry: int64(field(id, idEntry).Uint())}
}

func (l listener) Debug(args ...any) {
	if says(args, "connection closed") {
		l.conn.fail(errLost)
	}
}

func (l listener) Warn(args ...any) {
	if l.err != nil && (says(args, "Failed to connect") || says(args, "Failed to perform initial handshake")) {
		l.refused(l.err.Error())
		if errors.As(l.err, new(*tls.CertificateVerificationError)) {
			l.conn.fail(errors.New("the broker is not trusted; check tls.ca and the url's host"))
		}
	}
}

func (l listener) Warnf(format string, args ...any) {
	if strings.HasPrefix(format, "Failed to establish connection") {
		l.refused(fmt.Sprint(args...))
		l.conn.fail(errors.New("the broker refused the connection; check token_file and tls"))
	}
}

func (l listener) Error(args ...any) {
	if says(args, "Discarding corrupted message") {
		l.conn.fail(errors.New("the client discarded a message that it could not decode; look for it in the topic"))
	}
}

func (l listener) Errorf(format string, _ ...any) {
	if strings.HasPrefix(format, "consuming message failed due to decryption") {
		l.conn.fail(errors.New("a message is encrypted from end to end, and cannot be read; skip it with pulsar-admin"))
	}
}

// refused keeps the reason, which the client leaves out of its errors.
func (l listener) refused(why string) { l.conn.refusal.Store(&why) }

func says(args []any, prefix string) bool {
	if len(args) == 0 {
		return false
	}
	text, _ := args[0].(string)
	return strings.HasPrefix(text, prefix)
}

func (l listener) WithError(err error) log.Entry   { return listener{l.conn, err} }
func (l listener) SubLogger(log.Fields) log.Logger { return l }
func (l listener) WithFields(log.Fields) log.Entry { return l }
func (l listener) WithField(string, any) log.Entry { return l }
func (listener) Info(...any)                       {}
func (listener) Infof(string, ...any)              {}
