package schema_test

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"io"
	"io/fs"
	"iter"
	"net/http"
	"reflect"
	"strings"
	"testing"
)

type Hooked struct {
	Name string        `json:"name"`
	Rows iter.Seq[int] `json:"rows,omitzero"`
	Done chan int      `json:"done,omitempty"`
}

func TestOmittedFuncsAndChannels(t *testing.T) {
	if _, err := decode[Hooked](t, `{"name":"a"}`); err != nil {
		t.Error(err)
	}
	if _, err := decode[Hooked](t, `{"name":"a","done":1}`); !strings.Contains(fmt.Sprint(err), "done: is not a known name") {
		t.Errorf("got %v", err)
	}
	result, err := plain.ForOutput(reflect.TypeFor[Hooked]())
	if err != nil {
		t.Fatal(err)
	}
	equal(t, result.OutputSchema(nil), `{"type":"object","properties":{"name":{"type":"string"}},"required":["name"]}`)
	data, _ := result.Encode(Hooked{Name: "a"})
	equal(t, data, `{"name":"a"}`)
	if _, err := result.Encode(Hooked{Rows: func(func(int) bool) {}}); !strings.HasPrefix(fmt.Sprint(err), "rows: ") {
		t.Errorf("an iterator that is set: got %v", err)
	}
	// Without its functions it could be written, Authorization header and all.
	if _, err := plain.ForOutput(reflect.TypeFor[http.Request]()); err == nil {
		t.Error("an http.Request is a result")
	}
}

func TestInterfacesInADependencysInput(t *testing.T) {
	for typ, field := range map[reflect.Type]string{
		reflect.TypeFor[fs.PathError]():     "Err",
		reflect.TypeFor[io.LimitedReader](): "R",
		reflect.TypeFor[ast.BlockStmt]():    "List",
	} {
		compiled, warnings, err := withWarnings(typ)
		if err != nil {
			t.Fatal(err)
		}
		if !strings.Contains(warnings, "."+field+": left out") {
			t.Errorf("%s: got the warnings %q", typ, warnings)
		}
		err = compiled.Decode([]byte(`{"`+field+`":{}}`), reflect.New(typ).Interface())
		if !strings.Contains(fmt.Sprint(err), field+": is not a known name") {
			t.Errorf("%s: got %v", typ, err)
		}
	}
	if v, err := decode[fs.PathError](t, `{"Op":"open","Path":"a"}`); err != nil || v != (fs.PathError{Op: "open", Path: "a"}) {
		t.Errorf("got %#v, %v", v, err)
	}
	if _, err := plain.For(reflect.TypeFor[json.MarshalerError]()); !strings.Contains(fmt.Sprint(err), "error is an interface") {
		t.Errorf("a struct with nothing else: got %v", err)
	}
}
