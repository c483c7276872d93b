package config

import "slices"

// QuietKeys holds the keys that load without a warning, by their place in the schema.
var QuietKeys = map[string][]string{
	"":            slices.Concat(rootKeys.own, rootKeys.harmless),
	"server":      slices.Concat(serverKeys.own, serverKeys.borrowed, serverKeys.harmless),
	"oauth":       slices.Concat(oauthKeys.own, oauthKeys.harmless),
	"credentials": credentialKeys.own,
	"tls":         tlsKeys.own,
	"operations":  operationKeys.own,
	"auth":        authKeys.own,
	"token":       tokenKeys.own,
	"profile":     profileKeys.own,
	"rule":        ruleKeys.own,
	"limit":       limitKeys.own,
	"search":      searchKeys.own,
	"embeddings":  embeddingsKeys.own,
	"audit":       auditKeys.own,
	"sandbox":     sandboxKeys.own,
}
