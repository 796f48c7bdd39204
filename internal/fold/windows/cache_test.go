package windows

import (
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestTheCacheAgreesWithAMap(t *testing.T) {
	const seed = 1
	chance, c, model := rand.New(rand.NewPCG(seed, 0)), newCache(), map[string]*window{}
	for step := range 20_000 {
		name := strconv.Itoa(chance.IntN(1 + step/10))
		switch chance.IntN(3) {
		case 0:
			model[name] = &window{}
			if kept := c.set([]byte(name), model[name]); kept != name {
				t.Fatalf("seed %d, step %d: %q is kept as %q", seed, step, name, kept)
			}
		case 1:
			delete(model, name)
			c.remove([]byte(name))
		}
		name = strconv.Itoa(chance.IntN(1 + step/10))
		c.warm([]uint64{hashName([]byte(name))})
		if c.get([]byte(name)) != model[name] {
			t.Fatalf("seed %d, step %d: %q gives another window than the map", seed, step, name)
		}
	}
}
