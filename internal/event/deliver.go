package event

import (
	"bytes"
	"strconv"
	"time"

	"replicator/vclock"
)

// AppendDelivered appends a stored event as readers get it: as it was sent, but
// on one line, and with originregion, originseq and stamp, which replace any
// that the sender gave. An event with no time gets its stamp as its time.
// originseq is a decimal string, since integers in CloudEvents have 32 bits.
func AppendDelivered(dst, raw []byte, at vclock.Place) []byte {
	dst = append(dst, '{')
	oneLine := bytes.IndexByte(raw, '\n') < 0 && bytes.IndexByte(raw, '\r') < 0
	timed := false
	w := walk(raw)
	for w.next() {
		switch string(w.name) {
		case "originregion", "originseq", "stamp":
			continue
		case "time":
			if raw[w.value] == 'n' {
				continue
			}
			timed = true
		}
		if oneLine {
			dst = append(dst, raw[w.start:w.end]...)
		} else {
			dst = appendOneLine(dst, raw[w.start:w.end])
		}
		dst = append(dst, ',')
	}
	// A region's name needs no escaping: see CheckName.
	dst = append(append(dst, `"originregion":"`...), at.Origin.Region...)
	dst = strconv.AppendUint(append(dst, `","originseq":"`...), at.Seq, 10)
	dst = append(dst, `","stamp":"`...)
	start := len(dst)
	dst = appendStamp(dst, at.Stamp)
	if !timed {
		stamp := dst[start:]
		dst = append(append(dst, `","time":"`...), stamp...)
	}
	return append(dst, `"}`...)
}

// appendOneLine drops line breaks and the white space after them. That cannot
// touch a string, since JSON allows no line break inside one.
func appendOneLine(dst, json []byte) []byte {
	for {
		i := bytes.IndexAny(json, "\r\n")
		if i < 0 {
			return append(dst, json...)
		}
		dst, json = append(dst, json[:i]...), json[skipSpace(json, i):]
	}
}

// appendStamp appends the same text as s.String(). It starts from time.RFC3339,
// for which the time package has a fast path.
func appendStamp(dst []byte, s vclock.Stamp) []byte {
	t := s.Time()
	dst = t.AppendFormat(dst, time.RFC3339)
	dst = append(dst[:len(dst)-1], ".000000000Z"...)
	for i, n := len(dst)-2, t.Nanosecond(); n > 0; i, n = i-1, n/10 {
		dst[i] = byte('0' + n%10)
	}
	return dst
}
