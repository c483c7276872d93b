package cli

// settingNames has, by the name that the library gives a setting, what a user of the command sets instead. Errors name no other field.
var settingNames = map[string]string{
	"Limits.MessageBytes":              "start the toolbus that received it with a larger --max-message-mb",
	"Options.BaseURL":                  `"baseUrl" in the server's entry, or --base-url of toolbus add`,
	"Limits.CallTime":                  `a longer "timeout" in the server's entry raises it at the next start`,
	"AllowedHosts, or -allow-host":     "--allow-host",
	"AllowedOrigins, or -allow-origin": "--allow-origin",
}
