module github.com/toolbus-mcp/toolbus/bench

go 1.26.0

require github.com/toolbus-mcp/toolbus v0.0.0

require (
	github.com/go-json-experiment/json v1.27.2 // indirect
	github.com/kljensen/snowball v0.10.0 // indirect
	golang.org/x/text v0.14.0 // indirect
)

replace github.com/toolbus-mcp/toolbus => ../
