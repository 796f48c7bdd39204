package sim

import (
	"errors"
	"slices"
	"strings"
	"syscall"
	"time"

	"replicator/chaos/internal/checker"
	"replicator/internal/storage/disk/memdisk"
)

// diskFaults is what is wrong with a node's disk.
type diskFaults struct {
	// failure, if set, strikes once `left` more operations of the kind `op` have been done. No op means any.
	failure error
	op      string
	left    int
	// powerLost fails every operation, until the process notices.
	powerLost bool
	// While there are squeezes, the disk holds only capacity bytes.
	squeezes int
	capacity int64
}

// injected reports whether err names a fault of the simulated disk. It goes by the
// text, which is all that the journal keeps of a block that it cannot read.
func injected(err error) bool {
	return slices.ContainsFunc([]error{syscall.EIO, syscall.ENOSPC, memdisk.ErrCrashed}, func(fault error) bool {
		return strings.Contains(err.Error(), fault.Error())
	})
}

func (n *node) diskFault(op, path string) error {
	d := &n.disk
	if d.powerLost {
		return memdisk.ErrCrashed
	}
	if op == "remove" && strings.HasSuffix(path, ".log") {
		n.w.counts.Trims++
	}
	if d.failure == nil || d.op != "" && d.op != op {
		return nil
	}
	d.left--
	if d.left >= 0 {
		return nil
	}
	failure := d.failure
	d.failure, d.powerLost = nil, errors.Is(failure, memdisk.ErrCrashed)
	n.w.note("the disk of %s fails in %s: %v", n.name, op, failure)
	return failure
}

func (n *node) armDisk(failure error) {
	w := n.w
	n.disk.failure, n.disk.op, n.disk.left = failure, pick(w.chance, "", "", "sync", "sync", "writeat", "readat", "syncdir", "rename", "remove"), w.IntN(4)
}

// crashInWrite switches the power off in the middle of a commit, a roll, a trim or a recovery.
func (w *world) crashInWrite() { w.anyNode().armPowerLoss() }

func (n *node) armPowerLoss() { n.armDisk(memdisk.ErrCrashed) }

// failDisk makes one operation fail.
func (w *world) failDisk() { w.anyNode().armDisk(syscall.EIO) }

// failDiskThenPower loses what a process that came after a failed fsync took to be durable.
func (w *world) failDiskThenPower() {
	n := w.anyNode()
	n.disk.failure, n.disk.op, n.disk.left = syscall.EIO, "sync", 0
	w.hold(w.span(time.Second, 6*time.Second))
	w.note("%s loses power", n.name)
	n.losePower()
}

// crashInRecovery kills a process, and switches the power off while the next one starts.
func (w *world) crashInRecovery() {
	n := w.anyNode()
	w.note("%s is killed", n.name)
	n.kill()
	n.disk.failure, n.disk.op, n.disk.left = memdisk.ErrCrashed, "", w.IntN(30)
}

// fillDisk leaves no room, or so little that the disk share refuses publishes.
func (w *world) fillDisk() {
	n := w.anyNode()
	room := pick(w.chance, 0, w.scale(1<<8, 1<<17))
	w.note("the disk of %s has %d bytes left", n.name, room)
	n.squeeze(n.fs.Used() + room)
	n.disk.squeezes++
	w.tell(checker.Fault{Kind: checker.SmallDisk, Region: n.name})
	w.hold(w.faultSpan())
	n.disk.squeezes--
	if n.disk.squeezes == 0 {
		n.fs.SetCapacity(diskSize)
	}
}

func (n *node) squeeze(capacity int64) {
	n.disk.capacity, n.wasShort = capacity, true
	n.fs.SetCapacity(capacity)
}

// suspendFaults lets the simulator read past the faults of the disk, and use up none.
func (n *node) suspendFaults() (resume func()) {
	armed := n.disk
	n.disk = diskFaults{}
	return func() { n.disk = armed }
}
