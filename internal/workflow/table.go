package workflow

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"replicator/internal/base/codec"
	"replicator/internal/storage/store"
	"replicator/internal/workflow/sagaevent"
	"replicator/saga"
	"replicator/vclock"
)

// The first byte of each key of the driver's store.
const (
	metaKey      = 'P' // the position, and what is watched
	ruleKeys     = 'R' // by hash
	instanceKeys = 'I' // by saga and id
	dataKeys     = 'D' // large data, by its name, saga and id
	commandKeys  = 'C' // by the command's id
	timerKeys    = 'T' // by due time, saga and id
	claimKeys    = 'K' // by the own stamp that has to settle, saga and id
	finishedKeys = 'F' // by the time of finishing, saga and id
	stuckKeys    = 'S' // by saga and id
	earlyKeys    = 'E' // answers that came first, by the command's id and their place
	earlyAgeKeys = 'A' // those keys, by stamp

	// formatVersion is the newest that this program reads.
	formatVersion = 2
)

// table is the driver's store. It holds no instance in memory.
type table struct {
	store *store.Store
	// format is the store's own, which follows the mesh's and never goes back.
	format uint64
	// position covers all that the table reflects. It may end within a batch.
	position vclock.Clock
	// watched holds every stream that a saga has ever used, with the sagas that it
	// starts or aborts. Instances outlive their rules, so nothing leaves it.
	watched    map[string][]string
	abortTypes map[string]bool
	// inForce is the sagas of the newest rules that the driver has seen. It keeps them
	// itself, since after a crash the fold may go back to earlier rules than position does.
	inForce map[string]*saga.Rule
	version uint64
	// began is where each of them took effect.
	began map[string]vclock.Clock
	// adopting is the one whose events since then are being read again, if any.
	adopting string
	stuck    int
	duty     duty
	// anyEarly is set while the store holds answers that came before their commands. If it is not, a decision need not search for any.
	anyEarly bool

	rules   map[string]*saga.Rule
	ruleIDs map[*saga.Rule][]byte
	buf     codec.Writer
	err     error
}

func (t *table) failure() error { return cmp.Or(t.err, t.store.Err()) }

// Position returns how much of the journal a driver's store reflects.
func Position(state *store.Store) (vclock.Clock, error) {
	var t table
	err := t.open(state)
	return t.position, err
}

func (t *table) open(state *store.Store) error {
	*t = table{store: state, format: 1, watched: map[string][]string{}, abortTypes: map[string]bool{}, began: map[string]vclock.Clock{}}
	data, found := state.Get([]byte{metaKey})
	if !found {
		return state.Err()
	}
	t.lookForEarly()
	r := codec.NewReader(data)
	t.format = r.Uint()
	if t.format == 0 || t.format > formatVersion {
		return codec.NewerFormat("the sagas' state", t.format, formatVersion)
	}
	t.position = r.Clock()
	t.stuck = int(r.Uint())
	t.version = r.Uint()
	t.inForce = map[string]*saga.Rule{}
	t.duty = readDuty(r)
	for range r.Len() {
		stream := r.Text()
		t.watched[stream] = r.Texts()
	}
	for _, name := range r.Texts() {
		t.abortTypes[name] = true
	}
	for r.More() {
		name := r.Text()
		t.began[name] = r.Clock()
		rule, err := sagaevent.DecodeRule(r.Text())
		t.inForce[name] = rule
		t.err = cmp.Or(t.err, err)
	}
	if err := cmp.Or(r.Close(), t.err); err != nil {
		return fmt.Errorf("read the sagas' checkpoint: %w", err)
	}
	return nil
}

func (t *table) putMeta() {
	var w codec.Writer
	w.Uint(t.format)
	w.Clock(t.position)
	w.Len(t.stuck)
	w.Uint(t.version)
	t.duty.write(&w)
	w.Len(len(t.watched))
	for stream, names := range t.watched {
		w.Text(stream)
		w.Texts(names)
	}
	w.Texts(slices.Collect(maps.Keys(t.abortTypes)))
	for name, clock := range t.began {
		if name == t.adopting {
			continue // after a crash, its events are read again from the first
		}
		w.Text(name)
		w.Clock(clock)
		w.Text(string(sagaevent.EncodeRule(t.inForce[name])))
	}
	t.store.Put([]byte{metaKey}, w)
}

func (t *table) watch(name string, rule *saga.Rule) {
	if !slices.Contains(t.watched[rule.Stream], name) {
		t.watched[rule.Stream] = append(t.watched[rule.Stream], name)
	}
	for _, step := range rule.Steps {
		if _, known := t.watched[step.Stream]; !known {
			t.watched[step.Stream] = nil
		}
	}
	for _, abort := range rule.AbortOn {
		t.abortTypes[abort] = true
	}
}
