package workload

import (
	"fmt"
	"slices"
	"time"

	"replicator/chaos/internal/checker"
)

// lopsidedKey is also a key of the ordinary events, so that the two meet.
const lopsidedKey = "k0"

// shaped is what a lopsided event has in place of what its number would give.
type shaped struct {
	kind, subject string
	// ballast is the length of a field that no ordinary event has.
	ballast int
}

// Wave is requests to be sent at once, after the rules have dealt with the wave before.
type Wave []checker.Publish

// WithLopsided returns options with the rules that Lopsided needs.
func (o Options) WithLopsided() Options {
	o.Session, o.Join, o.Policies = true, true, Policies()
	return o
}

// Lopsided returns input that is within every limit, and costs a careless rule the square of
// its size. Any four seeds in a row have all four shapes. No request holds more than 1 MiB.
func (w *Workload) Lopsided(now time.Time) (shape string, waves []Wave) {
	w.mu.Lock()
	defer w.mu.Unlock()
	shapes := []func(time.Time) (string, []Wave){w.manyToMany, w.hugeKey, w.hotKeys, w.bridgedSessions}
	return shapes[w.opts.Seed%uint64(len(shapes))](now)
}

func (w *Workload) between(low, high int) int { return low + w.rng.IntN(high-low+1) }

func (w *Workload) anyRegion() string { return w.opts.Regions[w.rng.IntN(len(w.opts.Regions))] }

// request makes events that are alike but for their times, which are a step apart.
func (w *Workload) request(region, name string, like shaped, count int, first time.Time, step time.Duration) checker.Publish {
	i := slices.IndexFunc(w.streams, func(s stream) bool { return s.name == name })
	p := checker.Publish{Region: region, Stream: name}
	for k := range count {
		n, at := uint32(len(w.events)), first.Add(time.Duration(k)*step)
		if at.After(w.latest) {
			w.latest = at
		}
		w.events = append(w.events, at.UnixMilli()<<8|int64(i))
		w.shaped[n] = like
		p.Numbers = append(p.Numbers, n)
	}
	return p
}

// manyToMany has every left event match every right one, for 20 to 30 MB of matches.
func (w *Workload) manyToMany(now time.Time) (string, []Wave) {
	const eventBytes = 400
	left, right := w.between(20, 120), w.between(20, 120)
	switch w.rng.IntN(4) {
	case 0:
		left = w.between(1, 3)
		right = 1000 / left
	case 1, 2:
		// A large event is stored once for all its matches, so only many small ones fill the store.
		left, right = w.between(130, 150), w.between(130, 150)
	}
	bytesOfMatch := w.between(20e6, 30e6) / (left * right)
	leftBallast := min(bytesOfMatch, 900e3/left) - eventBytes
	sides := Wave{
		w.request(w.anyRegion(), "ads", shaped{"shown", lopsidedKey, leftBallast}, left, now, 0),
		w.request(w.anyRegion(), "ads", shaped{"clicked", lopsidedKey, 0}, right, now, 0),
	}
	w.rng.Shuffle(2, func(i, j int) { sides[i], sides[j] = sides[j], sides[i] })
	return fmt.Sprintf("a join of %d events of %d bytes with %d small ones", left, leftBallast, right), w.togetherOrInTurn(sides)
}

// hugeKey has many small writes meet one large one.
func (w *Workload) hugeKey(now time.Time) (string, []Wave) {
	policy := "fields" // the one under which the large write outlasts the small ones
	if w.rng.IntN(2) == 0 {
		policy = w.keyed[w.rng.IntN(len(w.keyed))].Policy
	}
	size, count := w.between(100e3, 500e3), w.between(500, 2000)
	writes := Wave{
		w.request(w.anyRegion(), "keyed-"+policy, shaped{"change", lopsidedKey, size}, 1, now, 0),
		w.request(w.anyRegion(), "keyed-"+policy, shaped{"set", lopsidedKey, 0}, count, now, 0),
	}
	return fmt.Sprintf("a write of %d bytes and %d small ones, under %s", size, count, policy), w.togetherOrInTurn(writes)
}

// hotKeys has every region write one key at once, in a keyed stream and in that of the windows.
func (w *Workload) hotKeys(now time.Time) (string, []Wave) {
	keyed, count := w.keyed[w.rng.IntN(len(w.keyed))].Stream, w.between(300, 1500)
	var wave Wave
	for _, region := range w.opts.Regions {
		wave = append(wave,
			w.request(region, keyed, shaped{"set", lopsidedKey, 0}, count, now, 0),
			w.request(region, Stream, shaped{"used", lopsidedKey, 0}, count, now, -time.Millisecond))
	}
	return fmt.Sprintf("%d events from each region for one key, in %s and in %s", count, keyed, Stream), []Wave{wave}
}

// bridgedSessions lets many sessions of one key close, and then fills every gap with one request.
func (w *Workload) bridgedSessions(now time.Time) (string, []Wave) {
	count, apart := w.between(500, 1500), w.opts.Window*3/4
	first, like := now.Add(-time.Duration(count)*apart), shaped{"used", lopsidedKey, 0}
	sessions := w.request(w.anyRegion(), Stream, like, count, first, apart)
	bridges := w.request(w.anyRegion(), Stream, like, count-1, first.Add(apart/2), apart)
	order := []string{"forwards", "backwards", "at random"}[w.rng.IntN(3)]
	numbers := bridges.Numbers
	switch order {
	case "backwards":
		slices.Reverse(numbers)
	case "at random":
		w.rng.Shuffle(len(numbers), func(i, j int) { numbers[i], numbers[j] = numbers[j], numbers[i] })
	}
	return fmt.Sprintf("%d sessions that are bridged %s", count, order), []Wave{{sessions}, {bridges}}
}

func (w *Workload) togetherOrInTurn(two Wave) []Wave {
	if w.rng.IntN(2) == 0 {
		return []Wave{two}
	}
	return []Wave{two[:1], two[1:]}
}
