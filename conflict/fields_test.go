package conflict_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/uuid"

	"replicator/conflict"
	"replicator/vclock"
)

func TestARefusedWriteComparesNoValues(t *testing.T) {
	write := func(region string, stamp vclock.Stamp, data string) conflict.Write {
		at := vclock.Place{Stamp: stamp, Dot: vclock.Dot{Origin: vclock.Origin{Region: region}, Seq: 1}}
		return conflict.Write{Place: at, ID: uuid.New(), Event: []byte(`{"data":` + data + `}`)}
	}
	full := `{"large":[` + strings.Repeat(`"x",`, 10_000) + `"x"]`
	for i := 1; i < conflict.MaxFields; i++ {
		full += fmt.Sprintf(`,"f%d":0`, i)
	}
	var r conflict.Register
	rule := &conflict.Rule{Policy: conflict.Fields}
	r.Apply(rule, write("a", 1, full+"}"), nil)
	rival := write("b", 2, `{"large":1,"more":1}`)
	allocations := testing.AllocsPerRun(3, func() {
		past, refused := errors.AsType[*conflict.LimitError](r.Apply(rule, rival, nil).Refused)
		if !refused || past.Size != conflict.MaxFields+1 {
			t.Fatalf("got %v", past)
		}
	})
	if allocations > 100 {
		t.Errorf("a refusal took %v allocations", allocations)
	}
}
