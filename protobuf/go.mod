module github.com/toolbus-mcp/toolbus/protobuf

go 1.26.0

require (
	github.com/toolbus-mcp/toolbus v0.0.0-20270103040718-f95803b0d131
	google.golang.org/protobuf v1.36.12
)

require (
	github.com/go-json-experiment/json v1.27.2 // indirect
	github.com/gofrs/flock v0.13.2 // indirect
	github.com/rogpeppe/go-internal v1.16.0 // indirect
	github.com/santhosh-tekuri/jsonschema/v6 v6.0.3 // indirect
	github.com/yosida95/uritemplate/v3 v3.0.2 // indirect
	golang.org/x/sys v0.51.0 // indirect
	golang.org/x/text v0.45.0 // indirect
)

// A user's build ignores this line, so the version above must be a real commit.
replace github.com/toolbus-mcp/toolbus => ..
