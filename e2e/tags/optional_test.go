package tags_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/go-playground/validator/v10"

	"github.com/toolbus-mcp/toolbus/client"
	"github.com/toolbus-mcp/toolbus/server"
)

func TestValidatorSeesTheValueOfAnOptional(t *testing.T) {
	type Edit struct {
		Seats   server.Optional[int]    `json:"seats,omitzero" validate:"omitempty,min=1"`
		Country server.Optional[string] `json:"country,omitzero" validate:"omitempty,iso3166_1_alpha2"`
	}
	srv := server.New("desk", server.Validator(validator.New().Struct))
	edit := func(context.Context, Edit) (string, error) { return "saved", nil }
	if err := srv.Add(server.Tool("edit", edit).Describe("Edits a booking.")); err != nil {
		t.Fatal(err)
	}
	for arguments, valid := range map[string]bool{
		`{}`:                            true,
		`{"seats":null,"country":null}`: true,
		`{"seats":2,"country":"NZ"}`:    true,
		`{"seats":0}`:                   false,
		`{"country":"ZZ"}`:              false,
	} {
		if _, err := client.Call[string](t.Context(), client.New(srv), "edit", json.RawMessage(arguments)); (err == nil) != valid {
			t.Errorf("%s: got %v", arguments, err)
		}
	}
}
