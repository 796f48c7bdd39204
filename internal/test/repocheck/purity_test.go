package repocheck

import (
	"fmt"
	"go/ast"
	"go/types"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// pure is the fold, and each package that takes part in what it computes.
var pure = strings.Fields(`vclock conflict windowing saga base/codec base/decimal base/jsonout base/member base/reason base/units event storage/keyspace
	journal/batch journal/consumers mesh/membership mesh/retention mesh/settle mesh/sources mesh/versions mesh/views rules rules/expr
	fold fold/control fold/derived fold/joins fold/keyed fold/task fold/windows workflow/sagaevent workflow/tracks region/catalog`)

// seams are the other packages of this module that a pure one may import. What the fold
// reads from them is the same in every region, and what it tells them is not read back.
// A schema judges publishes, before the journal.
var seams = strings.Fields(`storage/store journal journal/identities mesh/digests
	base/clock base/notify base/problem base/tally base/wire base/yamlfile rules/schema`)

// impure matches, for each rule, what breaks it: a package's path, a dot, and a name in it.
var impure = map[string]*regexp.Regexp{
	"disk":       regexp.MustCompile(`^(os|os/\w+|io/ioutil|syscall|golang.org/x/sys/\w+|go.etcd.io/bbolt)\.|^path/filepath\.(Abs|Glob|Walk|Eval)`),
	"network":    regexp.MustCompile(`^(net|net/http|net/rpc|crypto/tls|google.golang.org/grpc)\.`),
	"goroutine":  regexp.MustCompile(`^(sync\.Go|context\.AfterFunc|golang.org/x/sync/\w+\.\w+)$`),
	"clock":      regexp.MustCompile(`^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker|Local|LoadLocation)$|^context\.With(Timeout|Deadline)|^replicator/internal/base/clock\.[^C]`),
	"randomness": regexp.MustCompile(`^(math/rand|math/rand/v2|crypto/rand|hash/maphash)\.|^github.com/google/uuid\.(New|NewString|NewRandom\w*|NewUUID|NewV\d\w*)$`),
	"float":      regexp.MustCompile(`^math/big\.(New|Parse)?Float$`),
	"map-order":  regexp.MustCompile(`^maps\.(Keys|Values|All)$|^reflect\.Map(Keys|Range)$|^sync\.Range$`),
}

// impurities returns a position for each "PACKAGE.DECLARATION RULE" that is broken.
func impurities(s source) map[string]string {
	found := map[string]string{}
	for _, file := range s.files {
		for _, decl := range file.Decls {
			sorted := map[*ast.Ident]bool{}
			ast.Inspect(decl, func(n ast.Node) bool {
				noteSorted(s.info, n, sorted)
				if rule := ruleBrokenBy(s.info, n, sorted); rule != "" {
					found[fmt.Sprintf("%s.%s %s", short(s.Path()), nameOf(decl), rule)] = s.positions.Position(n.Pos()).String()
				}
				return true
			})
		}
	}
	return found
}

func ruleBrokenBy(info *types.Info, n ast.Node, sorted map[*ast.Ident]bool) string {
	switch n := n.(type) {
	case *ast.GoStmt:
		return "goroutine"
	case *ast.RangeStmt:
		if _, isMap := info.TypeOf(n.X).Underlying().(*types.Map); isMap {
			return "map-order"
		}
	case *ast.Ident:
		for rule, pattern := range impure {
			if !sorted[n] && pattern.MatchString(qualified(info, n)) {
				return rule
			}
		}
	}
	if e, ok := n.(ast.Expr); ok && info.Types[e].Type != nil {
		// An untyped constant such as 1e9 is exact.
		if b, ok := info.Types[e].Type.Underlying().(*types.Basic); ok && b.Info()&(types.IsFloat|types.IsComplex) != 0 && b.Info()&types.IsUntyped == 0 {
			return "float"
		}
	}
	return ""
}

func qualified(info *types.Info, id *ast.Ident) string {
	o := info.Uses[id]
	if o == nil || o.Pkg() == nil {
		return ""
	}
	if f, ok := o.(*types.Func); ok && f.FullName() == "(time.Time).After" {
		return "" // a comparison, unlike the function of that name
	}
	return o.Pkg().Path() + "." + o.Name()
}

// noteSorted excuses the inner call of slices.Sorted(maps.Keys(m)) and its like.
func noteSorted(info *types.Info, n ast.Node, sorted map[*ast.Ident]bool) {
	if outer, args := callee(n); outer != nil && strings.HasPrefix(qualified(info, outer), "slices.Sorted") {
		if inner, _ := callee(args[0]); inner != nil && strings.HasPrefix(qualified(info, inner), "maps.") {
			sorted[inner] = true
		}
	}
}

func callee(n ast.Node) (*ast.Ident, []ast.Expr) {
	if call, ok := n.(*ast.CallExpr); ok {
		if selector, ok := call.Fun.(*ast.SelectorExpr); ok {
			return selector.Sel, call.Args
		}
	}
	return nil, nil
}

func nameOf(decl ast.Decl) string {
	if f, ok := decl.(*ast.FuncDecl); ok {
		if f.Recv == nil {
			return f.Name.Name
		}
		receiver, _, _ := strings.Cut(strings.TrimPrefix(types.ExprString(f.Recv.List[0].Type), "*"), "[")
		return receiver + "." + f.Name.Name
	}
	for _, spec := range decl.(*ast.GenDecl).Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			return spec.Name.Name
		case *ast.ValueSpec:
			return spec.Names[0].Name
		}
	}
	return "import"
}

const reasonsFile = "testdata/reasons.txt"

// purityFaults compares what was found with the lines "PACKAGE.DECLARATION RULE: REASON".
func purityFaults(found map[string]string, reasons string) (faults []string) {
	left := maps.Clone(found)
	for line := range strings.Lines(reasons) {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		what, why, _ := strings.Cut(line, ":")
		if found[what] == "" {
			faults = append(faults, fmt.Sprintf("%q no longer occurs; take it out of %s", what, reasonsFile))
		} else if why != "" {
			delete(left, what)
		}
	}
	for _, what := range slices.Sorted(maps.Keys(left)) {
		faults = append(faults, fmt.Sprintf("%s: %q could make regions differ; mend it, or say in %s why it cannot", left[what], what, reasonsFile))
	}
	return faults
}

func uncheckedImports(s source) (names []string) {
	for _, p := range s.Imports() {
		if name := short(p.Path()); strings.HasPrefix(p.Path(), module) && !slices.Contains(pure, name) && !slices.Contains(seams, name) {
			names = append(names, name)
		}
	}
	return names
}

func TestTheFoldAndItsPackagesArePure(t *testing.T) {
	t.Parallel()
	found := map[string]string{}
	for _, name := range pure {
		s := load(t, long(name))
		maps.Copy(found, impurities(s))
		for _, other := range uncheckedImports(s) {
			t.Errorf("%s imports %s; add that to the pure packages in purity_test.go", name, other)
		}
	}
	for _, fault := range purityFaults(found, string(must(os.ReadFile(reasonsFile)))) {
		t.Error(fault)
	}
}
