package models_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"testing"
)

// decodeWhole decodes a request into a vendor's type, and fails if encoding that again loses or
// changes anything. The clients add "stream" outside their types, so it is checked apart.
func decodeWhole[T any](t testing.TB, body []byte) (request T) {
	t.Helper()
	var sent, kept object
	must(t, json.Unmarshal(body, &sent))
	if sent["stream"] == true {
		delete(sent, "stream")
	}
	must(t, json.Unmarshal([]byte(encode(sent)), &request))
	must(t, json.Unmarshal([]byte(encode(request)), &kept))
	for _, loss := range losses("", sent, kept) {
		t.Errorf("%T %s", request, loss)
	}
	return request
}

// losses lists what is in sent but not in kept.
func losses(path string, sent, kept any) (lost []string) {
	switch sent := sent.(type) {
	case object:
		if kept, ok := kept.(object); ok {
			for name, member := range sent {
				lost = append(lost, losses(path+"."+name, member, kept[name])...)
			}
			return lost
		}
	case list:
		if kept, ok := kept.(list); ok && len(kept) == len(sent) {
			for i := range sent {
				lost = append(lost, losses(fmt.Sprintf("%s[%d]", path, i), sent[i], kept[i])...)
			}
			return lost
		}
	case string:
		// Anthropic's types spell content that is a string as one block of text.
		if kept == any(sent) || reflect.DeepEqual(kept, list{object{"type": "text", "text": sent}}) {
			return nil
		}
	default:
		if sent == kept {
			return nil
		}
	}
	return []string{fmt.Sprintf("turns %s from %s into %s", path, encode(sent), encode(kept))}
}

// checkKnown fails if Anthropic's or OpenAI's client has met a member that its types lack.
// Both keep those in JSON.ExtraFields, and give a union's variant by AsAny.
func checkKnown(t testing.TB, v reflect.Value, allowed ...string) {
	t.Helper()
	switch v.Kind() {
	case reflect.Slice:
		for i := range v.Len() {
			checkKnown(t, v.Index(i), allowed...)
		}
	case reflect.Struct:
		if v.IsZero() {
			return
		}
		if asAny := v.MethodByName("AsAny"); asAny.IsValid() {
			variant := asAny.Call(nil)[0].Elem()
			if !variant.IsValid() {
				t.Errorf("%s has no variant for %s", v.Type(), v.MethodByName("RawJSON").Call(nil)[0])
			}
			checkKnown(t, variant, allowed...)
			return
		}
		for field, value := range v.Fields() {
			switch {
			case field.Name == "ExtraFields":
				for _, name := range value.MapKeys() {
					if !slices.Contains(allowed, name.String()) {
						t.Errorf("the vendor's client does not know the member %q", name)
					}
				}
			case field.IsExported():
				checkKnown(t, value, allowed...)
			}
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
