package sim

import (
	"errors"
	"fmt"
	"iter"
	"runtime/debug"
	"time"
)

// task is a coroutine. It runs only while the world resumes it, so it needs no locks.
type task struct {
	resume func() (struct{}, bool)
	stop   func()
	yield  func(struct{}) bool
	wakeAt time.Duration
	// inside is the node that is working on its request.
	inside *node
	done   bool
}

// errUnwind is the panic that ends a task which has been stopped.
var errUnwind = errors.New("the task was stopped")

func (w *world) newTask(body func()) *task {
	t := &task{}
	t.resume, t.stop = iter.Pull(func(yield func(struct{}) bool) {
		defer func() { t.done = true }()
		defer w.catch()
		t.yield = yield
		body()
	})
	return t
}

type panicked string

func (p panicked) Error() string { return string(p) }

// catch turns a panic into a failed run.
func (w *world) catch() {
	if p := recover(); p != nil && p != any(errUnwind) {
		w.fail(panicked(fmt.Sprintf("panic: %v\n%s", p, debug.Stack())))
	}
}

// spawn starts a task that every round resumes.
func (w *world) spawn(body func()) *task {
	t := w.newTask(body)
	w.tasks = append(w.tasks, t)
	return t
}

func (w *world) resume(t *task) {
	outer := w.running
	w.running = t
	t.resume()
	w.running = outer
}

// yield lets the rest of the world go on.
func (w *world) yield() {
	if !w.running.yield(struct{}{}) {
		panic(errUnwind)
	}
}

func (w *world) sleep(d time.Duration) {
	w.running.wakeAt = w.now + d
	w.yield()
}
