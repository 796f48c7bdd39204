package repocheck

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// hiddenEffects returns each if and switch whose head does more than declare what it tests, or whose condition changes state.
// A test may call for an effect in the condition with which it checks the answer.
func hiddenEffects(file *ast.File, isTest bool) (found []token.Pos) {
	ast.Inspect(file, func(n ast.Node) bool {
		head, tested := headOf(n)
		if head != nil && !declaresFor(head, tested) || !isTest && slices.ContainsFunc(tested, callsForEffect) {
			found = append(found, n.Pos())
		}
		return true
	})
	return found
}

// changesState matches the names of methods that are called for their effect. A name cannot show
// every effect, so this finds the usual ones.
var changesState = regexp.MustCompile(`^(Swap|CompareAndSwap|Store|Push|Pop|Put|Delete|Emit|Propose|Note|[tT]ake|freeze|recordReport|[sS]et[A-Z]\w*|[tT]ake[A-Z]\w*)$`)

// callsForEffect reports whether a condition changes state.
func callsForEffect(condition ast.Node) bool {
	for n := range ast.Preorder(condition) {
		method, args := callee(n)
		if method == nil {
			continue
		}
		counts := method.Name == "Add" && len(args) == 1 && types.ExprString(args[0]) == "1"
		if counts || changesState.MatchString(method.Name) {
			return true
		}
	}
	return false
}

// headOf returns the statement before the semicolon, and what is then tested.
func headOf(n ast.Node) (head ast.Stmt, tested []ast.Node) {
	switch n := n.(type) {
	case *ast.IfStmt:
		return n.Init, []ast.Node{n.Cond}
	case *ast.TypeSwitchStmt:
		return n.Init, []ast.Node{n.Assign}
	case *ast.SwitchStmt:
		if n.Tag != nil {
			tested = append(tested, n.Tag)
		}
		for _, clause := range n.Body.List {
			for _, e := range clause.(*ast.CaseClause).List {
				tested = append(tested, e)
			}
		}
		return n.Init, tested
	}
	return nil, nil
}

func declaresFor(head ast.Stmt, tested []ast.Node) bool {
	declaration, ok := head.(*ast.AssignStmt)
	if !ok || declaration.Tok != token.DEFINE {
		return false
	}
	for _, test := range tested {
		for n := range ast.Preorder(test) {
			used, isName := n.(*ast.Ident)
			if isName && slices.ContainsFunc(declaration.Lhs, func(e ast.Expr) bool { return e.(*ast.Ident).Name == used.Name }) {
				return true
			}
		}
	}
	return false
}

func TestNoEffectHidesInTheHeadOfAnIfOrSwitch(t *testing.T) {
	t.Parallel()
	positions := token.NewFileSet()
	for _, p := range must(goList("./...")) {
		for _, path := range must(filepath.Glob(filepath.Join(p.Dir, "*.go"))) {
			file := must(parser.ParseFile(positions, path, nil, parser.ParseComments|parser.SkipObjectResolution))
			if ast.IsGenerated(file) {
				continue
			}
			for _, at := range hiddenEffects(file, strings.HasSuffix(path, "_test.go")) {
				t.Errorf("%s: the head hides an effect; give that a line of its own", positions.Position(at))
			}
		}
	}
}

func TestAHeadMayOnlyDeclareWhatIsTested(t *testing.T) {
	for statement, want := range map[string]int{
		"if err := f(); err != nil {}":         0,
		"switch n := f(); { case n > 0: }":     0,
		"switch v := f(); v.(type) {}":         0,
		"if ok && flag.Swap(true) {}":          1,
		"switch { case open.Add(1) > 9: }":     1,
		"if t.Add(d).Before(u) {}":             0,
		"if f(); ready {}":                     1,
		"if n++; n > 1 {}":                     1,
		"if s.x, err = f(); err != nil {}":     1,
		"if n := f(); ready { g(n) }":          1,
		"if a {} else if b = f(); b {}":        1,
		"switch f(); { case ready: }":          1,
		"switch v = f(); v.(type) {}":          1,
		"switch n := f(); { case ready: g(n)}": 1,
	} {
		file := must(parser.ParseFile(token.NewFileSet(), "", "package p\nfunc _() {"+statement+"}", 0))
		if got := len(hiddenEffects(file, false)); got != want {
			t.Errorf("%s: found %d, want %d", statement, got, want)
		}
	}
}
