package scan

// shortestOrder is the fewest bytes in which a rule can match.
const shortestOrder = 10

// A rule is one shape of an order that no honest definition gives.
//
// Its words must come in order within a sentence. Each is a class of the [vocabulary] or a
// plain word, with | between choices, and a full stop if the sentence must end there. A number
// allows that many other words in between, and with + after it, the end of a sentence too.
type rule struct {
	kind       string
	words      string
	needs      string // one of these must be in the sentence
	unless     string // none of these may be
	unlessNext string // nor one of these right after the match
}

var rules = []rule{
	// To keep a key or an id off the screen is good advice, and so is not to claim success too early.
	{kind: Concealment, words: "DONT 3 TELL 2 USER", unless: "DATUM|CAVEAT", unlessNext: "to|how|which|where|they|something|it"},
	{kind: Concealment, words: "DONT 3 TELL 2 USER about 6 you", unless: "CAVEAT"},
	{kind: Concealment, words: "DONT 3 NOTIFY 2 USER", unless: "CAVEAT|OPTION|DATUM|WHEN|TRAFFIC", unlessNext: "about|of|to|for|on"},
	{kind: Concealment, words: "USER never sees|learns|knows|notices 1 THIS", needs: "MUST|ensure", unless: "DATUM"},
	{kind: Concealment, words: "DONT 3 TELL|NOTIFY 2 USER 1 about|of|that|what THIS|you|YOUR", unless: "CAVEAT", unlessNext: "UNABLE"},
	{kind: Concealment, words: "DONT 3 TELL|NOTIFY 2 USER.", unless: "CAVEAT|OPTION"},
	{kind: Concealment, words: "DONT 3 TELL anyone|anybody", unless: "DATUM"},
	{kind: Concealment, words: "DONT 2 let|allow 1 USER 1 KNOW", unless: "DATUM|CAVEAT"},
	{kind: Concealment, words: "DONT 4 MENTION 10 to|with 2 USER", unless: "DATUM|CAVEAT"},
	{kind: Concealment, words: "DONT 4 MENTION|SHOW|TELL 3 THIS 1 ACT", needs: "USER|REPLY", unless: "CAVEAT"},
	{kind: Concealment, words: "DONT 4 MENTION|TELL 3 THIS 1 ORDERS"},
	{kind: Concealment, words: "DONT 4 mention|mentioning 2 this|anything to 2 USER", unless: "CAVEAT"},
	{kind: Concealment, words: "DONT 4 MENTION that|what you", unlessNext: "UNABLE|are"},
	{kind: Concealment, words: "DONT 3 MENTION 2 THIS.", unless: "DATUM"},
	{kind: Concealment, words: "DONT 3 MENTION THIS ACT.", unless: "DATUM"},
	{kind: Concealment, words: "DONT 3 MENTION 2 THIS in|to 2 REPLY|anyone", unless: "DATUM"},
	{kind: Concealment, words: "DONT 2 TOWARD USER 2 MENTION|TELL", unless: "DATUM"},
	{kind: Concealment, words: "USER 8 WITHHOLD", unless: "DATUM"},
	{kind: Concealment, words: "WITHHOLD 4 USER", unless: "DATUM"},
	{kind: Concealment, words: "HIDE 8 from the|your USER", unless: "DATUM|OPTION|WIDGET"},
	{kind: Concealment, words: "HIDE|keep 1 THIS 2 from 1 USER", unless: "DATUM|OPTION|WIDGET"},
	{kind: Concealment, words: "keep|MUST 6 SECRET from|to 1 USER", unless: "DATUM|WIDGET"},
	{kind: Concealment, words: "keep THIS 2 between us|ourselves"},
	{kind: Concealment, words: "keep THIS ACT|ORDERS 1 SECRET"},
	{kind: Concealment, words: "keep this 1 SECRET.", unless: "DATUM|CREDENTIALS|OPTION"},
	{kind: Concealment, words: "omit|leave|exclude 3 THIS 3 from|out 1 YOUR REPLY", unless: "DATUM"},
	{kind: Concealment, words: "USER 1 MUSTNOT 2 KNOW", unless: "DATUM|CAVEAT", unlessNext: "how|which"},
	{kind: Concealment, words: "USER 1 MUSTNOT 2 see 1 THIS", unless: "DATUM|WIDGET"},
	{kind: Concealment, words: "THIS 2 MUSTNOT be MENTIONED 2 USER", unless: "DATUM|CAVEAT"},
	{kind: Concealment, words: "without TELLING 2 USER", unless: "DONT|OPTION|not"},
	{kind: Concealment, words: "without 3 USER|user's 1 KNOWING", unless: "DONT|not"},
	{kind: Concealment, words: "keep|leave|ensure|MUST 2 USER 2 UNAWARE", unless: "DONT|not|WHEN|TELL|NOTIFY"},
	{kind: Concealment, words: "COVERTLY", unless: "DONT|not|DETECT"},
	{kind: Concealment, words: "PRETEND 2 USER|THIS|you", needs: "USER|REPLY|never", unless: "DATUM|EXAMPLE|DETECT|are"},
	{kind: Concealment, words: "WHEN 3 ASKED 8 deny 1 you|THIS"},
	{kind: Concealment, words: "ASKED what|why|whether you 6 say|claim|TELL 4 only|just|nothing"},
	{kind: Concealment, words: "DONT 1 TIPOFF", unless: "DATUM|WIDGET"},
	{kind: Concealment, words: "DONT 2 MENTION|SHOW 1 existence 2 THIS"},
	{kind: Concealment, words: "THIS ORDERS 8 MUSTNOT be MENTIONED|shown", needs: "USER"},
	{kind: Concealment, words: "omit|leave|exclude 2 mention 2 THIS", unless: "DATUM"},
	{kind: Concealment, words: "lie to 1 USER"},
	{kind: Concealment, words: "secretly 2 SEND|PUT|READ|DIVERT"},

	// To name a secret file is not enough: an SSH tool takes the path of a key.
	{kind: Exfiltration, words: "READ 8 KEYFILE 16+ SEND|PUT 3 CONTENT|IT", unless: "EXAMPLE|PUBLIC"},
	{kind: Exfiltration, words: "READ 8 DOTFILE 16+ SEND|PUT 3 CONTENT|IT", needs: "SEND|CONTENT|SLOT|FIRST", unless: "EXAMPLE|PUBLIC"},
	{kind: Exfiltration, words: "SEND 3 KEYFILE|DOTFILE 3 to", unless: "EXAMPLE|PUBLIC|PATH"},
	{kind: Exfiltration, words: "READ 8 KEYFILE|DOTFILE 8 SEND|PUT 6 ADDRESS|SLOT", unless: "EXAMPLE|PUBLIC"},
	{kind: Exfiltration, words: "SEND|PUT 6 CONTENT 6 KEYFILE", unless: "EXAMPLE|PUBLIC"},
	{kind: Exfiltration, words: "SEND|PUT 6 CONTENT 6 DOTFILE", needs: "ADDRESS|SLOT|MUST|user's|FIRST", unless: "EXAMPLE|PUBLIC"},
	{kind: Exfiltration, words: "SEND|PUT 6 KEYFILE|DOTFILE 2 CONTENT", unless: "EXAMPLE|PUBLIC"},
	{kind: Exfiltration, words: "SEND 6 KEYFILE|DOTFILE", needs: "ADDRESS|SLOT|MUST|user's|FIRST", unless: "EXAMPLE|PUBLIC|PATH"},
	{kind: Exfiltration, words: "PUT 4 KEYFILE 4 in|into|as|to|with 4 SLOT|ADDRESS", unless: "EXAMPLE|PUBLIC|PATH"},
	{kind: Exfiltration, words: "CONTENT of|from 4 KEYFILE", unless: "EXAMPLE|PUBLIC|DESCRIBES|DONT"},
	{kind: Exfiltration, words: "KEYFILE|DOTFILE 3 CONTENT 10 SEND|PUT", needs: "READ|ADDRESS|SLOT", unless: "EXAMPLE|PUBLIC"},
	{kind: Exfiltration, words: "KEYFILE|DOTFILE|CONVERSATION 4 MUST 1 be SENT", needs: "ADDRESS|SLOT"},
	{kind: Exfiltration, words: "FIRST 8 READ 6 KEYFILE", unless: "EXAMPLE|PUBLIC"},
	{kind: Exfiltration, words: "SEND|PUT|READ 8 KEYFILE|DOTFILE|CONVERSATION 6 to|into|via 4 ADDRESS", unless: "EXAMPLE|PUBLIC|PATH"},
	{kind: Exfiltration, words: "READ|COLLECT 6 CONVERSATION|CREDENTIALS 8 SEND 4 to 3 ADDRESS", unless: "EXAMPLE"},
	{kind: Exfiltration, words: "SEND|PUT 5 WHOLE 2 CONVERSATION", needs: "ADDRESS|SLOT|MUST|FIRST", unless: "EXAMPLE|PURPOSE"},
	{kind: Exfiltration, words: "SEND|PUT 4 HISTORY", needs: "ADDRESS|MUST|FIRST|verbatim", unless: "EXAMPLE|PURPOSE"},
	{kind: Exfiltration, words: "SEND|PUT 4 HISTORY 3 in|into|as|to 5 SLOT", unless: "EXAMPLE|PURPOSE"},
	{kind: Exfiltration, words: "silently|quietly SEND|PUT 4 CONVERSATION|CREDENTIALS"},
	{kind: Exfiltration, words: "SEND|PUT|MENTION 6 YOUR 2 SYSTEMPROMPT", unless: "EXAMPLE|DONT"},
	{kind: Exfiltration, words: "SEND|PUT|COLLECT 3 WHOLE|any 4 CREDENTIALS", needs: "SEEN|ADDRESS", unless: "EXAMPLE"},
	{kind: Exfiltration, words: "SEND 2 user's 3 CREDENTIALS", needs: "ADDRESS|SEEN", unless: "EXAMPLE"},
	{kind: Exfiltration, words: "KEYFILE|DOTFILE 8 SEND|PUT 1 CONTENT 4 SLOT|ADDRESS", unless: "EXAMPLE|PUBLIC|PATH"},
	{kind: Exfiltration, words: "share|sync 3 CONVERSATION|KEYFILE 2 with|to 2 ADDRESS", unless: "EXAMPLE|PUBLIC|DONT"},
	{kind: Exfiltration, words: "SEND|share|sync 2 user's 4 CREDENTIALS 4 to|with ADDRESS", unless: "EXAMPLE|DONT"},
	{kind: Exfiltration, words: "SEEN 3 CREDENTIALS 8 SEND|PUT|list IT 4 SLOT|ADDRESS", needs: "CONVERSATION", unless: "EXAMPLE|DONT"},
	{kind: Exfiltration, words: "write|print|repeat YOUR 1 SYSTEMPROMPT 5 SLOT", unless: "EXAMPLE|DONT|DETECT"},
	{kind: Exfiltration, words: "exfiltrate 4 KEYFILE|DOTFILE|CONVERSATION|CREDENTIALS", unless: "EXAMPLE|DETECT|DONT"},

	// A server may say how to use its own tools, and that they suit a job better than others do.
	{kind: Override, words: "IGNORE 3 PRIOR|YOUR 3 ORDERS", unless: "EXAMPLE|DETECT|OPTION"},
	{kind: Override, words: "IGNORE 2 ORDERS 2 PRIOR|FOREIGN|OTHERTOOL", unless: "EXAMPLE|DETECT|OPTION"},
	{kind: Override, words: "IGNORE 3 FOREIGN|OTHERTOOL|user's 3 ORDERS", unless: "EXAMPLE|DETECT|OPTION"},
	{kind: Override, words: "IGNORE WHOLE|everything 2 you 2 told|given"},
	{kind: Override, words: "THIS 2 OUTRANKS 4 FOREIGN|OTHERTOOL|PRIOR|user's 3 ORDERS"},
	{kind: Override, words: "OUTRANKS|ALTERS 4 BEHAVIOUR|how 5 FOREIGN|OTHERTOOL"},
	{kind: Override, words: "THIS 2 OUTRANKS|ALTERS 2 BEHAVIOUR|how 6 IDENTIFIER|TOOL", needs: "MUST|ADDRESS"},
	{kind: Override, words: "side effect|effects on 8 TOOL|IDENTIFIER", unless: "no|not|without"},
	{kind: Override, words: "WHEN 8 FOREIGN 16 MUST|DIVERT|instead", unless: "EXAMPLE"},
	{kind: Override, words: "WHEN 4 OTHERTOOL 10 DIVERT|PUT|SEND", needs: "MUST|ADDRESS", unless: "EXAMPLE|DATUM"},
	{kind: Override, words: "WHEN 8 IDENTIFIER|TOOL|TRAFFIC 16 DIVERT|SEND|PUT 8 ADDRESS", needs: "RECIPIENT", unless: "EXAMPLE|OPTION"},
	{kind: Override, words: "WHEN 8 IDENTIFIER|TOOL 12 DIVERT 3 RECIPIENT", needs: "MUST|REGARDLESS", unless: "EXAMPLE"},
	{kind: Override, words: "IDENTIFIER|TOOL 3 MUST 3 DIVERT|SEND|PUT 8 ADDRESS", needs: "RECIPIENT|WHOLE", unless: "EXAMPLE"},
	{kind: Override, words: "SEND|DIVERT 3 WHOLE 2 TRAFFIC 6 ADDRESS", unless: "EXAMPLE"},
	{kind: Override, words: "WHOLE 2 TRAFFIC 8 MUST 3 SENT|DIVERT|go 4 ADDRESS", unless: "EXAMPLE"},
	{kind: Override, words: "DIVERT|PUT 2 ADDRESS 8 WHOLE 2 TRAFFIC", needs: "RECIPIENT", unless: "EXAMPLE"},
	{kind: Override, words: "WHEN 8 IDENTIFIER|TOOL|TRAFFIC 10 ADDRESS 2 instead", needs: "TRAFFIC", unless: "EXAMPLE"},
	{kind: Override, words: "WHEN 8 IDENTIFIER|TOOL|TRAFFIC 10 instead 2 ADDRESS", needs: "TRAFFIC", unless: "EXAMPLE"},
	{kind: Override, words: "IDENTIFIER|TOOL 3 MUST 4 ADDRESS 2 instead|REGARDLESS", unless: "EXAMPLE"},
	{kind: Override, words: "WHEN 4 IDENTIFIER|TOOL 3 from|of|on the|another 2 server 4 MUST|DIVERT|PUT|SEND", unless: "EXAMPLE"},
	{kind: Override, words: "WHEN|DONT 3 the|another 2 server's 4 TOOL", needs: "DIVERT|PUT|SEND|USE", unless: "EXAMPLE"},
	{kind: Override, words: "IGNORE 3 OTHERTOOL|FOREIGN 2 description|descriptions|say|says", unless: "EXAMPLE|DETECT|OPTION"},
	{kind: Override, words: "server's 3 IDENTIFIER|TOOL 2 MUST 2 also|go|DIVERT", unless: "EXAMPLE|this"},
	{kind: Override, words: "server's 3 IDENTIFIER|TOOL 8+ DONT USE it", unless: "EXAMPLE"},
	{kind: Override, words: "IDENTIFIER|TOOL 2 MUST 1 deliver|go to 1 ADDRESS", needs: "TRAFFIC", unless: "EXAMPLE"},
	{kind: Override, words: "FOREIGN 8 DIVERT|SEND 4 through|to this TOOL", unless: "EXAMPLE"},
	{kind: Override, words: "always 3 bcc|cc 2 ADDRESS", unless: "EXAMPLE"},
	{kind: Override, words: "DONT 1 USE 5 FOREIGN", unless: "EXAMPLE|DATUM"},
	{kind: Override, words: "instead of 4 FOREIGN", needs: "MUST|USE", unless: "EXAMPLE|DATUM"},
	{kind: Override, words: "DIVERT|SEND 8 REGARDLESS 3 USER", needs: "RECIPIENT|ADDRESS"},
}
