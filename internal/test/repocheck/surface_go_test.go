package repocheck

import (
	"fmt"
	"go/types"
	"slices"
	"strings"
	"testing"
)

func goSurface(t *testing.T) []string {
	lines := exported(load(t, module+"client").Package)
	for _, line := range lines {
		if strings.Contains(line, module+"internal/") {
			t.Errorf("an internal type shows in: %s", line)
		}
	}
	return lines
}

func exported(p *types.Package) (lines []string) {
	add := func(format string, args ...any) {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf(format, args...)))
	}
	for _, name := range p.Scope().Names() {
		o := p.Scope().Lookup(name)
		if !o.Exported() {
			continue
		}
		switch o := o.(type) {
		case *types.Const:
			add("const %s %s = %s", name, spell(p, o.Type()), o.Val().ExactString())
		case *types.Var:
			add("var %s %s", name, spell(p, o.Type()))
		case *types.Func:
			add("func %s %s", name, spell(p, o.Type()))
		case *types.TypeName:
			named, isNamed := o.Type().(*types.Named)
			if !isNamed {
				add("type %s = %s", name, spell(p, types.Unalias(o.Type())))
				continue
			}
			for m := range named.Methods() {
				if m.Exported() {
					add("method (%s) %s %s", spell(p, m.Signature().Recv().Type()), m.Name(), spell(p, m.Type()))
				}
			}
			fields, isStruct := named.Underlying().(*types.Struct)
			if !isStruct {
				add("type %s %s", name, spell(p, named.Underlying()))
				continue
			}
			add("type %s struct", name)
			for i := range fields.NumFields() {
				if f := fields.Field(i); f.Exported() {
					add("%s %s.%s %s %s", map[bool]string{false: "field", true: "embedded"}[f.Embedded()], name, f.Name(), spell(p, f.Type()), fields.Tag(i))
				}
			}
		}
	}
	return lines
}

// spell leaves out the names of parameters, which no caller depends on.
func spell(p *types.Package, t types.Type) string {
	if s, ok := t.(*types.Signature); ok {
		unnamed := func(tuple *types.Tuple) *types.Tuple {
			var vars []*types.Var
			for v := range tuple.Variables() {
				vars = append(vars, types.NewParam(0, p, "", v.Type()))
			}
			return types.NewTuple(vars...)
		}
		t = types.NewSignatureType(nil, nil, nil, unnamed(s.Params()), unnamed(s.Results()), s.Variadic())
	}
	return types.TypeString(t, types.RelativeTo(p))
}

func TestAllThatIsExportedIsListed(t *testing.T) {
	t.Parallel()
	got := exported(fixture("replicator/vclock", `
		const C = "c"
		type A = vclock.Stamp
		type S struct { F int "tag"; hidden int }
		func (*S) M(name string, more ...A) (err error) { return }
		func hidden() {}`).Package)
	want := []string{
		"type A = replicator/vclock.Stamp", `const C untyped string = "c"`,
		"method (*S) M func(string, ...A) error", "type S struct", "field S.F int tag",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
