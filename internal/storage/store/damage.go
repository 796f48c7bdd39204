package store

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// Damage arrives as a panic: bbolt panics on a bad page, and a mapped page that
// cannot be read is a fault. The store's own checks join them, so that every way
// into the file has one place where all three become an error.

func damagef(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

// damage turns what recover returned into an error that wraps ErrDamaged.
func damage(panicked any) error {
	if err, ok := panicked.(error); ok && errors.Is(err, ErrDamaged) {
		return err
	}
	return damagef("%v", panicked)
}

// guarded calls fn, which touches the file, and reports damage as an error.
func guarded(fn func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if p := recover(); p != nil {
			err = damage(p)
		}
	}()
	return fn()
}
