// Command plain lists the places where Go files break the rules of style that no stock linter holds.
// Its arguments are files and folders.
package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"
)

const (
	maxColumns = 120
	tabColumns = 4
)

func main() {
	var findings []string
	for _, root := range os.Args[1:] {
		err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(path) != ".go" {
				return err
			}
			source, err := os.ReadFile(path)
			if err != nil {
				return err
			}
			found, err := check(path, string(source))
			findings = append(findings, found...)
			return err
		})
		if err != nil {
			log.Fatal(err)
		}
	}
	for _, finding := range findings {
		fmt.Println(finding)
	}
	if len(findings) > 0 {
		os.Exit(1)
	}
}

// check gives a line of text for each rule that a file breaks. Generated files are passed over.
func check(path, source string) ([]string, error) {
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, path, source, parser.ParseComments)
	if err != nil || ast.IsGenerated(file) {
		return nil, err
	}
	var findings []string
	for i, line := range strings.Split(source, "\n") {
		if strings.Contains(line, " `json:") {
			continue // A field's tag cannot be broken over lines.
		}
		columns := utf8.RuneCountInString(line) + strings.Count(line, "\t")*(tabColumns-1)
		if columns > maxColumns {
			findings = append(findings, fmt.Sprintf("%s:%d: the line has %d columns", path, i+1, columns))
		}
	}
	for node := range ast.Preorder(file) {
		if rule := brokenRule(node); rule != "" {
			findings = append(findings, fmt.Sprintf("%s:%d: %s", path, positions.Position(node.Pos()).Line, rule))
		}
	}
	return findings, nil
}

// brokenRule names the rule that a node breaks, or is empty.
func brokenRule(node ast.Node) string {
	switch node := node.(type) {
	case *ast.IfStmt:
		return checkInit(node.Init)
	case *ast.SwitchStmt:
		return checkInit(node.Init)
	case *ast.IndexExpr:
		if isMapLiteral(node.X) {
			return "a map stands in for an if or a switch"
		}
	case *ast.AssignStmt:
		if joinsActions(node) {
			return "several actions share an assignment"
		}
	case *ast.CallExpr:
		if comparesWithBool(node) {
			return "the failure would show only true or false"
		}
	}
	return ""
}

// checkInit allows a condition to declare its own variables, and nothing else.
func checkInit(init ast.Stmt) string {
	assignment, isAssignment := init.(*ast.AssignStmt)
	if init == nil || isAssignment && assignment.Tok == token.DEFINE {
		return ""
	}
	return "an action is hidden in a condition"
}

func isMapLiteral(expression ast.Expr) bool {
	literal, isLiteral := ast.Unparen(expression).(*ast.CompositeLit)
	if !isLiteral {
		return false
	}
	_, isMap := literal.Type.(*ast.MapType)
	return isMap
}

// joinsActions allows two values on a line, as a swap needs, unless both come from calls.
func joinsActions(assignment *ast.AssignStmt) bool {
	if len(assignment.Rhs) != 2 {
		return len(assignment.Rhs) > 2
	}
	_, firstIsCall := assignment.Rhs[0].(*ast.CallExpr)
	_, secondIsCall := assignment.Rhs[1].(*ast.CallExpr)
	return firstIsCall && secondIsCall
}

// comparesWithBool finds Equal(t, a > b, true). A named value, such as a field, may be compared with a boolean.
func comparesWithBool(call *ast.CallExpr) bool {
	function, isNamed := call.Fun.(*ast.Ident)
	if !isNamed || function.Name != "Equal" || len(call.Args) != 3 {
		return false
	}
	want, isNamed := call.Args[2].(*ast.Ident)
	if !isNamed || want.Name != "true" && want.Name != "false" {
		return false
	}
	switch got := call.Args[1].(type) {
	case *ast.BinaryExpr:
		return true
	case *ast.CallExpr:
		selector, isSelector := got.Fun.(*ast.SelectorExpr)
		return isSelector && strings.HasPrefix(selector.Sel.Name, "Contains")
	default:
		return false
	}
}
