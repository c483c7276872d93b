package server_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/server"
)

// A gridPoint has no exported fields, so only its codec can carry it, as "3,4".
type gridPoint struct{ x, y int }

func gridCodec(schema string) server.Codec {
	schemaOf := func(reflect.Type, server.FieldDocs) json.RawMessage { return json.RawMessage(schema) }
	return server.Codec{
		Handles:      func(t reflect.Type) bool { return t == reflect.TypeFor[gridPoint]() },
		InputSchema:  schemaOf,
		OutputSchema: schemaOf,
		Decode: func(data []byte, v any) error {
			p := v.(*gridPoint)
			if _, err := fmt.Sscanf(string(data), `"%d,%d"`, &p.x, &p.y); err != nil {
				return errors.New("a point is two integers")
			}
			return nil
		},
		Encode: func(v any) ([]byte, error) {
			p := v.(*gridPoint)
			return fmt.Appendf(nil, `"%d,%d"`, p.x, p.y), nil
		},
	}
}

type gridRoute struct {
	Stops []gridPoint `json:"stops"`
	Last  any         `json:"last,omitempty"`
}

func gridServer(codec server.Codec) *server.Server {
	s := server.New("grid", codec)
	s.Add(server.Tool("route", func(_ context.Context, in gridRoute) (gridRoute, error) {
		in.Last = in.Stops[len(in.Stops)-1]
		return in, nil
	}).Describe("Finds the last stop."))
	return s
}

func TestCodecCarriesItsTypes(t *testing.T) {
	c := client.New(gridServer(gridCodec(`{"type": "string"}`)))
	for arguments, want := range map[string]string{
		`{"stops":["1,2","3,4"]}`: `{"stops":["1,2","3,4"],"last":"3,4"}`,
		`{"stops":["1,2","far"]}`: `stops[1]: cannot be "far": a point is two integers`,
	} {
		res, err := c.CallTool(t.Context(), "route", json.RawMessage(arguments))
		if err != nil {
			t.Fatal(err)
		}
		if got := res.Content[0].Text; !strings.Contains(got, want) {
			t.Errorf("%s gave %s, want %s", arguments, got, want)
		}
	}
}

func TestFaultyCodecStopsTheServer(t *testing.T) {
	for want, codec := range map[string]server.Codec{
		"a Codec needs Handles": {},
		"is not a JSON object":  gridCodec(`{"type":`),
		"put a dot in the name": gridCodec(`{"$ref":"#/$defs/Point","$defs":{"Point":{}}}`),
	} {
		if err := gridServer(codec).Err(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
