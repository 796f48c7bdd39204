package alarm_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"replicator/internal/base/alarm"
)

func listedCodes() (codes []string) {
	for _, code := range alarm.Codes {
		codes = append(codes, string(code))
	}
	slices.Sort(codes)
	return codes
}

func TestEveryCodeIsListed(t *testing.T) {
	file, err := parser.ParseFile(token.NewFileSet(), "codes.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	var declared []string
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.ValueSpec); ok {
			if kind, ok := spec.Type.(*ast.Ident); ok && kind.Name == "Code" {
				declared = append(declared, strings.Trim(spec.Values[0].(*ast.BasicLit).Value, `"`))
			}
		}
	}
	slices.Sort(declared)
	if !slices.Equal(declared, listedCodes()) {
		t.Errorf("declared: %v\nin Codes: %v", declared, listedCodes())
	}
}

func TestEveryCodeHasARunbookEntry(t *testing.T) {
	text, err := os.ReadFile("../../../docs/runbook/alarms.md")
	if err != nil {
		t.Fatal(err)
	}
	whole := regexp.MustCompile(`(?s)^\s*- \*\*Means:\*\* \S.*\n- \*\*Check:\*\* \S.*\n- \*\*Do:\*\* \S`)
	var entries []string
	for _, section := range strings.Split(string(text), "\n## ")[1:] {
		code, body, _ := strings.Cut(section, "\n")
		entries = append(entries, code)
		if !whole.MatchString(body) {
			t.Errorf("%s must say what it means, what to check and what to do", code)
		}
	}
	if !slices.Equal(entries, listedCodes()) {
		t.Errorf("the runbook has %v\nwant %v", entries, listedCodes())
	}
}
