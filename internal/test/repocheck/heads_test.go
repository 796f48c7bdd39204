package repocheck

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"testing"
)

// hiddenEffects returns each if and switch whose head does more than declare what it tests.
func hiddenEffects(file *ast.File) (found []token.Pos) {
	ast.Inspect(file, func(n ast.Node) bool {
		head, tested := headOf(n)
		if head != nil && !declaresFor(head, tested) {
			found = append(found, n.Pos())
		}
		return true
	})
	return found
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
			for _, at := range hiddenEffects(file) {
				t.Errorf("%s: the head may only declare what is tested; give its statement a line of its own", positions.Position(at))
			}
		}
	}
}

func TestAHeadMayOnlyDeclareWhatIsTested(t *testing.T) {
	for statement, want := range map[string]int{
		"if err := f(); err != nil {}":         0,
		"switch n := f(); { case n > 0: }":     0,
		"switch v := f(); v.(type) {}":         0,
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
		if got := len(hiddenEffects(file)); got != want {
			t.Errorf("%s: found %d, want %d", statement, got, want)
		}
	}
}
