// Package style checks the rules of the project's Go style for which golangci-lint has no linter.
package style

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
)

func TestSourcesKeepTheStyle(t *testing.T) {
	const root = "../../"
	checked := 0
	for _, dir := range []string{"cmd", "install", "pkg", "templates", "test"} {
		err := filepath.WalkDir(root+dir, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") {
				return err
			}
			checked++
			for _, problem := range check(t, path, nil) {
				t.Error(strings.TrimPrefix(problem, root))
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if checked == 0 {
		t.Fatal("found no source")
	}
}

func TestTheRulesThemselves(t *testing.T) {
	for statement, problems := range map[string]int{
		"if err := f(); err != nil {}":         0,
		"if x.y, err = f(); err != nil {}":     0,
		"switch x := f(); { case x > 0: }":     0,
		"switch x := f(); y := x.(type) {}":    0,
		"_ = a || (b && c)":                    0,
		"if lock.Close(); err != nil {}":       1,
		"if n++; n > 1 {}":                     1,
		"if list = append(list, x); list {}":   1,
		"if x := f(); y {}":                    1,
		"switch sort(list); { case list[0]: }": 1,
		"_ = a || b && c":                      1,
		"_ = a && b || c && d":                 2,
	} {
		if got := check(t, "example.go", "package p; func _() { "+statement+" }"); len(got) != problems {
			t.Errorf("%s: got %q, want %d", statement, got, problems)
		}
	}
}

// check returns the problems of a source, which is read from the path if it is nil.
func check(t *testing.T, path string, source any) (problems []string) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, source, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	report := func(node ast.Node, message string) {
		problems = append(problems, fmt.Sprintf("%s: %s", files.Position(node.Pos()), message))
	}
	checkHeader := func(init ast.Stmt, condition ...ast.Node) {
		if init != nil && !servesCondition(init, condition) {
			report(init, "this statement belongs on a line of its own, before the if or switch")
		}
	}
	for node := range ast.Preorder(file) {
		switch node := node.(type) {
		case *ast.IfStmt:
			checkHeader(node.Init, node.Cond)
		case *ast.TypeSwitchStmt:
			checkHeader(node.Init, node.Assign)
		case *ast.SwitchStmt:
			checkHeader(node.Init, conditionsOf(node)...)
		case *ast.BinaryExpr:
			for _, operand := range []ast.Expr{node.X, node.Y} {
				if inner, ok := operand.(*ast.BinaryExpr); ok && node.Op == token.LOR && inner.Op == token.LAND {
					report(inner, "&& beside || needs parentheses, or a name")
				}
			}
		}
	}
	return problems
}

func conditionsOf(statement *ast.SwitchStmt) (conditions []ast.Node) {
	if statement.Tag != nil {
		conditions = append(conditions, statement.Tag)
	}
	for _, clause := range statement.Body.List {
		for _, condition := range clause.(*ast.CaseClause).List {
			conditions = append(conditions, condition)
		}
	}
	return conditions
}

// servesCondition allows two statements in a header: one that declares a variable for
// the condition, and one that assigns the error which the condition checks.
func servesCondition(init ast.Stmt, conditions []ast.Node) bool {
	assignment, ok := init.(*ast.AssignStmt)
	if !ok {
		return false
	}
	for _, target := range assignment.Lhs {
		name, ok := target.(*ast.Ident)
		if ok && (assignment.Tok == token.DEFINE || name.Name == "err") && mentions(conditions, name.Name) {
			return true
		}
	}
	return false
}

func mentions(conditions []ast.Node, name string) bool {
	for _, condition := range conditions {
		for node := range ast.Preorder(condition) {
			if identifier, ok := node.(*ast.Ident); ok && identifier.Name == name {
				return true
			}
		}
	}
	return false
}
