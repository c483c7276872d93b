package spec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolbus-mcp/toolbus/internal/lazy"
	"github.com/toolbus-mcp/toolbus/internal/wire/rawjson"
)

var (
	methods     = []string{"get", "put", "post", "delete", "options", "head", "patch", "trace", "query"}
	methodToken = lazy.Regexp("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")
)

func (r *reader) operations() ([]*Operation, error) {
	paths, err := r.paths()
	if err != nil {
		return nil, fmt.Errorf("the document's paths: %w", err)
	}
	security := r.requirements(r.root.top.get("security"))
	var operations []*Operation
	for _, path := range paths {
		name := string(path.name)
		if name == "$ref" || strings.HasPrefix(name, "x-") || rawjson.IsNull(path.value) {
			continue
		}
		item, err := r.follow(path.value)
		if err != nil {
			item = object{{name: []byte("get"), value: []byte("{}")}} // Its methods are unknown, so one stands for all.
		}
		for _, m := range methodsOf(item) {
			op := &Operation{Method: strings.ToUpper(string(m.name)), Path: name, Security: security}
			if err != nil {
				op.Problem = fmt.Errorf("the path: %w", err)
			} else {
				op.Problem = r.readOperation(op, item, m.value)
			}
			if operations = append(operations, op); len(operations) > maxOperations {
				return nil, fmt.Errorf("the document has over %d operations; split the API", maxOperations)
			}
		}
	}
	return withoutRepeats(operations), r.checkWork()
}

func (r *reader) paths() (object, error) {
	if r.root.top.get("paths") != nil {
		return nil, errors.New("they are not an object")
	}
	ref := r.root.paths.text("$ref")
	if ref == "" {
		return r.root.paths, nil
	}
	others, err := r.open(ref, maxHops)
	return slices.Concat(others, r.root.paths), err
}

// methodsOf returns the members of a path item that are operations.
func methodsOf(item object) object {
	var found object
	for _, m := range item {
		if slices.Contains(methods, strings.ToLower(string(m.name))) && !rawjson.IsNull(m.value) {
			found = append(found, m)
		}
	}
	return append(found, objectOf(item.get("additionalOperations"))...)
}

// withoutRepeats keeps the last definition of each method on a path, as JSON parsers do with a repeated name.
func withoutRepeats(operations []*Operation) []*Operation {
	last := make(map[[2]string]*Operation, len(operations))
	for _, op := range operations {
		last[[2]string{op.Method, op.Path}] = op
	}
	return slices.DeleteFunc(operations, func(op *Operation) bool { return last[[2]string{op.Method, op.Path}] != op })
}

// readOperation fills in what it can, and returns the operation's Problem.
func (r *reader) readOperation(op *Operation, item object, value []byte) error {
	own, err := r.follow(value)
	if err != nil {
		return fmt.Errorf("the operation: %w", err)
	}
	r.work += itemBytes*len(item) + len(item.get("servers")) + len(item.get("summary")) + len(item.get("description"))
	op.ID = own.text("operationId")
	op.Summary, op.Description = own.text("summary"), own.text("description")
	if op.Summary == "" && op.Description == "" {
		op.Summary, op.Description = item.text("summary"), item.text("description")
	}
	op.Tags = texts(own.get("tags"))
	op.Deprecated = isTrue(own.get("deprecated"))
	op.Server = cmp.Or(firstServer(own.get("servers")), firstServer(item.get("servers")))
	if security := own.get("security"); security != nil {
		op.Security = r.requirements(security)
		op.IsPublic = rawjson.Kind(security) == '[' && len(op.Security) == 0
	}
	if !methodToken().MatchString(op.Method) {
		return errors.New("its method is not a valid HTTP method")
	}
	r.readResponses(op, own)

	declared, err := r.declaredParameters(item.get("parameters"), own.get("parameters"))
	if err != nil {
		return err
	}
	if op.Parameters, err = r.parameters(op.Path, declared); err != nil {
		return err
	}
	if body := own.get("requestBody"); body != nil {
		op.Body, err = r.body(body)
	} else { // Swagger's way, which half-converted documents have too.
		op.Body, err = swaggerBody(declared, r.mediaTypes(own, "consumes"))
	}
	return err
}
