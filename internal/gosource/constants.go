package gosource

import (
	"go/ast"
	"go/token"
	"regexp"
	"strconv"
)

// A Constant is one of the values of a type. Its Value is a string's text, or an integer in decimal.
type Constant struct{ Name, Value string }

var (
	// boundName matches the names of constants that mark a default or a limit, and so suggest values between or beyond.
	boundName = regexp.MustCompile(`(^(default|min|max)|Default|Min|Max)([^a-z]|$)`)
	// openWording matches the comment of a type that has more values than constants.
	openWording = regexp.MustCompile(`(?i)\b(well.known|such as|e\.g|for example|custom|common|predefined|arbitrary|other values|bit ?mask|flags)\b`)
)

// An enum is what a package says about one type's constants.
type enum struct {
	block     *ast.GenDecl
	constants []Constant
	open      bool
}

// Enums returns, by type name, the constants of a package's types that appear to have
// no other values. The rules are in docs/reference/doc-comments.md.
func Enums(files []*ast.File) map[string][]Constant {
	enums := map[string]*enum{}
	for _, file := range files {
		for _, decl := range file.Decls {
			if block, ok := decl.(*ast.GenDecl); ok && block.Tok == token.CONST {
				addConstants(enums, block)
			}
		}
	}
	for _, file := range files {
		markOpen(enums, file)
	}
	closed := map[string][]Constant{}
	for name, e := range enums {
		if !e.open && len(e.constants) > 1 {
			closed[name] = e.constants
		}
	}
	return closed
}

func addConstants(enums map[string]*enum, block *ast.GenDecl) {
	var source *ast.ValueSpec // A line with no values repeats the last that has them.
	for position, spec := range block.Specs {
		line := spec.(*ast.ValueSpec)
		if len(line.Values) > 0 {
			source = line
		}
		for i, name := range line.Names {
			if source == nil || i >= len(source.Values) || name.Name == "_" {
				continue
			}
			typ, expr := source.Type, source.Values[i]
			if call, ok := expr.(*ast.CallExpr); ok && typ == nil && len(call.Args) == 1 {
				typ, expr = call.Fun, call.Args[0]
			}
			if ident, ok := typ.(*ast.Ident); ok {
				if enums[ident.Name] == nil {
					enums[ident.Name] = &enum{block: block}
				}
				enums[ident.Name].add(block, name.Name, expr, position)
			}
		}
	}
}

func (e *enum) add(block *ast.GenDecl, name string, expr ast.Expr, position int) {
	value, ok := constantValue(expr, position)
	if !ok || block != e.block || boundName.MatchString(name) {
		e.open = true
		return
	}
	if len(e.constants) > 0 && ast.IsExported(e.constants[0].Name) && !ast.IsExported(name) {
		return // It is private to the package, as a count at the end of a list is.
	}
	for _, known := range e.constants {
		if known.Value == value {
			return
		}
	}
	e.constants = append(e.constants, Constant{name, value})
}

// constantValue reads a string literal, iota, or iota plus a number. Any other number may be a flag or a size.
func constantValue(expr ast.Expr, position int) (string, bool) {
	switch expr := expr.(type) {
	case *ast.BasicLit:
		text, err := strconv.Unquote(expr.Value)
		return text, err == nil && expr.Kind == token.STRING
	case *ast.Ident:
		return strconv.Itoa(position), expr.Name == "iota"
	case *ast.BinaryExpr:
		for _, sides := range [][2]ast.Expr{{expr.X, expr.Y}, {expr.Y, expr.X}} {
			ident, isIdent := sides[0].(*ast.Ident)
			literal, isLiteral := sides[1].(*ast.BasicLit)
			if expr.Op == token.ADD && isIdent && isLiteral && ident.Name == "iota" {
				offset, err := strconv.Atoi(literal.Value)
				return strconv.Itoa(position + offset), err == nil
			}
		}
	}
	return "", false
}

// markOpen finds the types whose comment, or a literal converted outside their block, shows more values.
func markOpen(enums map[string]*enum, file *ast.File) {
	for node := range ast.Preorder(file) {
		switch node := node.(type) {
		case *ast.GenDecl:
			for _, spec := range node.Specs {
				if spec, ok := spec.(*ast.TypeSpec); ok && enums[spec.Name.Name] != nil {
					e := enums[spec.Name.Name]
					e.open = e.open || openWording.MatchString(node.Doc.Text()+spec.Doc.Text()+spec.Comment.Text())
				}
			}
		case *ast.CallExpr:
			ident, ok := node.Fun.(*ast.Ident)
			if !ok || enums[ident.Name] == nil || len(node.Args) != 1 {
				continue
			}
			e := enums[ident.Name]
			_, isLiteral := node.Args[0].(*ast.BasicLit)
			inBlock := e.block.Pos() <= node.Pos() && node.Pos() < e.block.End()
			e.open = e.open || isLiteral && !inBlock
		}
	}
}
