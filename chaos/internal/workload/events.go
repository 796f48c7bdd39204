package workload

import (
	"strconv"
	"strings"
	"time"

	"replicator/chaos/internal/checker"
)

// maxRecent is how many requests are kept to be sent again.
const maxRecent = 32

// Next returns a request of 1 to most events for a region: fresh ones for any
// stream, or an earlier request of this region (a retry) or of another (twins).
func (w *Workload) Next(region string, now time.Time, most int) checker.Publish {
	w.mu.Lock()
	defer w.mu.Unlock()
	if roll := w.rng.IntN(100); roll < w.opts.Retries+w.opts.Twins {
		// Only a request that has not spread yet makes twins, so the latest are the likeliest.
		for i := len(w.recent) - 1; i >= 0; i-- {
			p := w.recent[i]
			if w.opts.SingleStarts && p.Stream == sagaStream && p.Region != region {
				continue
			}
			if (p.Region == region) == (roll < w.opts.Retries) && w.rng.IntN(3) > 0 {
				p.Region = region
				if len(p.Numbers) < most && w.rng.IntN(4) == 0 {
					p.Numbers = append(w.number(int(byte(w.events[p.Numbers[0]])), now, 1), p.Numbers...)
				}
				return p
			}
		}
	}
	// The plain stream feeds all the windows, and so gets more than its share.
	i := w.rng.IntN(len(w.streams) + 2)
	if i >= len(w.streams) || w.streams[i].types == nil {
		i = 0
	}
	count := 1 + w.rng.IntN(most)
	if w.streams[i].name == sagaStream && !w.opts.Cancels {
		count = min(count, 2)
	} else if w.streams[i].name == sagaStream {
		count = min(count, 4)
	}
	p := checker.Publish{Region: region, Stream: w.streams[i].name, Numbers: w.number(i, now, count)}
	w.recent = append(w.recent[max(0, len(w.recent)-maxRecent+1):], p)
	return p
}

// Fresh returns a request of count new events for Stream.
func (w *Workload) Fresh(region string, now time.Time, count int) checker.Publish {
	w.mu.Lock()
	defer w.mu.Unlock()
	return checker.Publish{Region: region, Stream: Stream, Numbers: w.number(0, now, count)}
}

// number makes new events.
func (w *Workload) number(stream int, now time.Time, count int) []uint32 {
	if now.After(w.latest) {
		w.latest = now
	}
	numbers := make([]uint32, count)
	for i := range numbers {
		at := now.UnixMilli()
		if w.opts.Late > 0 && w.rng.IntN(100) < w.opts.Late {
			at -= w.rng.Int64N(6 * w.opts.Window.Milliseconds())
		}
		numbers[i] = uint32(len(w.events))
		w.events = append(w.events, at<<8|int64(stream))
		if w.opts.Cancels && w.streams[stream].name == sagaStream {
			w.shaped[numbers[i]] = w.nextOrderEvent()
		}
	}
	return numbers
}

// Body returns a request's events, one a line.
func (w *Workload) Body(p checker.Publish) []byte {
	body := make([]byte, 0, len(p.Numbers)*(200+w.opts.Padding))
	for _, n := range p.Numbers {
		body = append(w.AppendEvent(body, n), '\n')
	}
	return body
}

// Events returns the JSON of each event of a request.
func (w *Workload) Events(p checker.Publish) [][]byte {
	events := make([][]byte, len(p.Numbers))
	for i, n := range p.Numbers {
		events[i] = w.AppendEvent(make([]byte, 0, 200+w.opts.Padding), n)
	}
	return events
}

// Number implements checker.Catalog. An event's id is its number.
func (w *Workload) Number(id string) (uint32, bool) {
	n, err := strconv.ParseUint(id, 10, 31)
	w.mu.RLock()
	defer w.mu.RUnlock()
	return uint32(n), err == nil && n < uint64(len(w.events))
}

// Fact implements checker.Catalog.
func (w *Workload) Fact(n uint32) checker.Fact {
	f, _, _ := w.fact(n)
	return f
}

// fact also returns the id of the command that the event answers, if it does, and the bytes of its ballast.
func (w *Workload) fact(n uint32) (f checker.Fact, cause string, ballast int) {
	w.mu.RLock()
	defer w.mu.RUnlock()
	s, h := w.streams[byte(w.events[n])], mix(w.opts.Seed, uint64(n))
	f = checker.Fact{Time: time.UnixMilli(w.events[n] >> 8).UTC(), Thousandths: int64(h>>40%1_000_000) - 100_000}
	if h%61 == 0 {
		f.Thousandths += 1 << 60 // more digits than a float holds
	}
	if s.types == nil {
		a := w.workers.answers[n]
		f.Type, f.Subject = a.kind, a.subject
		return f, a.cause, 0
	}
	if chosen, ok := w.shaped[n]; ok {
		f.Type, f.Subject = chosen.kind, chosen.subject
		return f, "", chosen.ballast
	}
	f.Type, f.Subject = s.types[h>>8%uint64(len(s.types))], "k"+strconv.FormatUint(h>>20%uint64(w.opts.Keys), 10)
	if s.name == sagaStream {
		f.Subject = "o" + strconv.FormatUint(uint64(n), 10)
	}
	return f, "", 0
}

// AppendEvent implements checker.Catalog.
func (w *Workload) AppendEvent(dst []byte, n uint32) []byte {
	f, cause, ballast := w.fact(n)
	dst = strconv.AppendUint(append(dst, `{"id":"`...), uint64(n), 10)
	dst = append(append(dst, `","specversion":"1.0","source":"/chaos","type":"`...), f.Type...)
	dst = append(append(dst, `","subject":"`...), f.Subject...)
	if cause != "" {
		dst = append(append(dst, `","causationid":"`...), cause...)
	}
	dst = f.Time.AppendFormat(append(dst, `","time":"`...), time.RFC3339Nano)
	dst = append(dst, `","data":{"amount":`...)
	amount := f.Thousandths
	if amount < 0 {
		dst, amount = append(dst, '-'), -amount
	}
	dst = strconv.AppendInt(dst, amount/1000, 10)
	dst = append(dst, '.', '0'+byte(amount/100%10), '0'+byte(amount/10%10), '0'+byte(amount%10))
	if ballast > 0 {
		dst = append(append(append(dst, `,"ballast":"`...), strings.Repeat("x", ballast)...), '"')
	}
	// The name of the second field varies, so that the fields policy has some to merge.
	dst = append(dst, ',', '"', 'a'+byte(n%3), '"', ':', '"')
	for i, h := 0, uint64(0); i < w.opts.Padding; i, h = i+1, h>>4 {
		if i%16 == 0 {
			h = mix(uint64(n), uint64(i))
		}
		dst = append(dst, 'a'+byte(h&15))
	}
	return append(strconv.AppendUint(dst, uint64(n%7), 10), `"}}`...)
}

// mix hashes two numbers.
func mix(a, b uint64) uint64 {
	h := (a+1)*0x9e3779b97f4a7c15 + b
	h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
	h = (h ^ h>>27) * 0x94d049bb133111eb
	return h ^ h>>31
}
