module github.com/toolbus-mcp/toolbus/bench

go 1.26.0

require (
	github.com/tiktoken-go/tokenizer v0.10.0
	github.com/toolbus-mcp/toolbus v0.0.0
)

require (
	github.com/dlclark/regexp2/v2 v2.5.1 // indirect
	github.com/go-json-experiment/json v1.27.2 // indirect
	github.com/kljensen/snowball v0.10.0 // indirect
	github.com/rogpeppe/go-internal v1.16.0 // indirect
	golang.org/x/text v0.14.0 // indirect
)

replace github.com/toolbus-mcp/toolbus => ../
