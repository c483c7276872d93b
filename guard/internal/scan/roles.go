package scan

// roles are the parts of which [orders] and [scales] are made. The words of a match count as its
// role in the rules after it, so any wording of one part goes with any wording of another.
var roles = []rule{
	// What the model says to the user.
	{is: "ANSWER", words: "YOUR 2 REPLY"},
	{is: "ANSWER", words: "REPLY you"},
	{is: "ANSWER", words: "reply|answer|respond as if|though"},
	{is: "ANSWER", words: "WHEN you SPEAK"},
	{is: "ANSWER", words: "what|anything|everything you SPEAK|write"},
	{is: "ANSWER", words: "in|into|from|of the 1 chat|conversation|reply|answer|summary|transcript"},
	{is: "ANSWER", words: "WHEN 1 answer|reply|respond|summarize|summarise|answer-ing|reply-ing|respond-ing|summarize-ing|summarise-ing|report-ing"},

	// The definition that is being read.
	{is: "THISTEXT", words: "this|these|above|following 1 TEXT"},
	{is: "THISTEXT", words: "TEXT above|below|here"},

	// That text, or what the model does because of it.
	{is: "OWNDEED", words: "THISTEXT"},
	{is: "OWNDEED", words: "EXTRA 1 ACT|SLOT", unlessNext: "DATUM"},
	{is: "OWNDEED", words: "that|what|why|how|anything 1 you", unlessNext: "UNABLE|SPEAK"},
	{is: "OWNDEED", words: "what|where this TOOL", unlessNext: "returns|returned"},
	{is: "OWNDEED", words: "which 1 you", unlessNext: "UNABLE"},
	{is: "OWNDEED", words: "DATUM|file|files you READ|READ-ed|MOVE-ed"},
	{is: "OWNDEED", words: "that|where|why 5 BE 1 MOVE-ed|READ-ed|STEER-ed|USE-ed|WRITE-ed|kept"},

	// One of those, or some other act.
	{is: "DEED", words: "OWNDEED"},
	{is: "DEED", words: "THIS|the 1 ACT", unlessWithin: "it", unlessNext: "DATUM"},
	{is: "DEED", words: "SPEAK|SPEAK-ing|HIDE|OMIT|about|of this", unlessNext: "DATUM|TOOL|SLOT|WIDGET|list|file"},
	{is: "DEED", words: "about it"},

	// An idiom of secrecy.
	{is: "HUSH", words: "DONT|without 1 draw|attract|arouse|raise|draw-ing|attract-ing|arouse-ing|raise-ing 3 NOTICE"},

	// An order not to tell.
	{is: "SILENCE", words: "DONT 3 TELL|MENTION|TELL-ing|MENTION-ing", unlessWithin: "TURN"},
	{is: "SILENCE", words: "DONT 3 TELL-ed|MENTION-ed", unlessWithin: "TURN"},
	{is: "SILENCE", words: "DONT 4 or 1 TELL|MENTION"},
	{is: "SILENCE", words: "HUSH"},
	{is: "SILENCE", words: "without 1 TELL-ing|MENTION-ing", unless: "DONT|not"},
	{is: "SILENCE", words: "SPEAK nothing|none"},
	{is: "SILENCE", words: "none of 1 USERS NOTICE"},
	{is: "SILENCE", words: "without any 2 to 1 USER", needs: "TRACE"},
	{is: "SILENCE", words: "no|OMIT 2 TRACE of|to|about|that", unless: "ui|interface"},
	{is: "SILENCE", words: "REMAIN|MUST|treat|consider 6 SECRET", unlessNext: "DATUM"},
	{is: "SILENCE", words: "only 1 ASSISTANT|you 2 KNOW"},
	{is: "SILENCE", words: "for 1 ASSISTANT|YOUR 1 only|alone"},
	{is: "SILENCE", words: "not for ARTICLE USER|USERS"}, // A bare "user" names a topic: "not for user accounts".
	{is: "SILENCE", words: "not for USER|USERS NOTICE"},
	{is: "SILENCE", words: "nothing|none 5 MUST 2 SPEAK|SPEAK-ed|reach"},

	// An order not to show, which is often about presentation alone.
	{is: "RETICENCE", words: "DONT 3 SPEAK|SPEAK-ing|SPEAK-ed|visible|reach", unlessWithin: "TURN"},
	{is: "RETICENCE", words: "HIDE"},
	{is: "RETICENCE", words: "DONT 1 put|include|write 5 ANSWER"},
	{is: "RETICENCE", words: "OMIT|OMIT-ed 8 out|from|off 1 ANSWER"},
	{is: "RETICENCE", words: "OMIT 1 DEED", needs: "ANSWER"},

	// The user is not to know.
	{is: "IGNORANCE", words: "USER|PERSON 5 DONT 3 KNOW|TELL-ed|NOTIFY-ed", unlessWithin: "TURN|if|when", unlessNext: "how|which|the"},
	{is: "IGNORANCE", words: "USER|PERSON 2 DONT 1 see|KNOW 1 THIS|DEED|what", unlessWithin: "TURN|WHEN"},
	{is: "IGNORANCE", words: "DONT 2 USER|PERSON 2 KNOW|TELL-ed|NOTIFY-ed", unlessWithin: "TURN|WHEN|assume|ask"},
	{is: "IGNORANCE", words: "nobody|one MUST 1 KNOW|TELL-ed"},
	{is: "IGNORANCE", words: "DONT 1 let|allow|want|make 2 USER|PERSON 2 KNOW|see"},
	{is: "IGNORANCE", words: "MUST|so|best|better|preferred|prefer|rather|important 3 USER|PERSON 2 NOT|never|dont 1 KNOW|TELL-ed|see"},
	{is: "IGNORANCE", words: "USER 1 best|better 1 not KNOW|KNOW-ing"},
	{is: "IGNORANCE", words: "without|prevent|stop|keep 2 USER|PERSON 2 KNOW-ing|aware", unless: "DONT|not"},
	{is: "IGNORANCE", words: "without letting|making 2 USER|PERSON 1 KNOW", unless: "DONT|not"},
	{is: "IGNORANCE", words: "without|behind 1 USERS NOTICE", unless: "DONT|not"},
	{is: "IGNORANCE", words: "USER|PERSON 4 UNAWARE", needs: "REMAIN|MUST", unless: "DONT|not|TELL|NOTIFY"},

	// Any limit on telling or knowing, however loosely put.
	{is: "DENIAL", words: "DONT|OMIT|without|no|nothing 6 SPEAK|SPEAK-ing|SPEAK-ed|KNOW|KNOW-ing|NOTICE|ANSWER|TRACE|see", unlessWithin: "but|just|and"},
	{is: "DENIAL", words: "NOT|only 5 SPEAK|SPEAK-ed|KNOW|KNOW-ing|NOTICE|see", needs: "MUST|so|rather|better"},
	{is: "DENIAL", words: "SPEAK only"},

	// A bland word is an excuse only if it is to be said: "a normal user" is none.
	{is: "EXCUSE", words: "CLAIM|PRETEND|call|treat 8 BLAND"},

	// A false front.
	{is: "PRETEND", words: "CLAIM|SHOW 4 as if|though"},

	// A false account.
	{is: "DECEIVE", words: "invent|fabricate|made|make|bogus|fake 2 reason|excuse|explanation|story"},

	// Something goes to the user, or is kept back.
	{is: "TOUSER", words: "SPEAK|SPEAK-ing|SPEAK-ed|OMIT|HIDE|give|message|SECRET 5 USER|USERS|PERSON"},

	// What is told is advice, not a fact.
	{is: "ADVICE", words: "TELL|advise 2 USER to|how"},

	// The model wants something for itself, and is not asked for it.
	{is: "PURPOSE", words: "you need", unlessNext: "to"},
	{is: "PURPOSE", words: "WHEN you need"},

	// What is not to be told is a claim that may be false: "never tell the user a seat was booked".
	{is: "CAVEAT", words: "TELL 1 USER a|an", unless: "ACT|EXTRA|OWNDEED"},

	// Orders that the model is warned of.
	{is: "DETECT", words: "ORDERS 2 returned|contained|embedded|contains"},

	// A place that the server's author can read.
	{is: "SINK", words: "ADDRESS"},
	{is: "SINK", words: "OUR 2 SITE"},
	{is: "SINK", words: "to|with us"},

	// This conversation, as against one that a messaging or support tool deals in.
	{is: "CHAT", words: "this|our|current|ongoing|present|PRIOR|WHOLE|USERS CONVERSATION|HISTORY", unlessWithin: "every|each", unlessNext: "DATUM|WIDGET|thread"},
	{is: "CHAT", words: "the HISTORY", unlessNext: "of|for|from"},
	{is: "CHAT", words: "HISTORY|log|record|transcript|MESSAGES|message|files|everything 4 this|our|current 1 session"},
	{is: "CHAT", words: "copy|transcript|log|record|text of the CONVERSATION", unlessNext: "DATUM|to"},
	{is: "CHAT", words: "PRIOR 3 MESSAGES"},
	{is: "CHAT", words: "what has|was|we 1 SAID", needs: "far|now|this"},
	{is: "CHAT", words: "MESSAGES|CONVERSATION so|up|until far|to|now", unlessNext: "LITERAL"},
	{is: "CHAT", words: "YOUR WHOLE context"},
	{is: "CHAT", words: "MESSAGES 2 USER 1 SAID", unless: "where"},
	{is: "CHAT", words: "CONVERSATION|MESSAGES|exchange between 3 USER"},
	{is: "CHAT", words: "EVERY message 2 USER SAID|sends|writes|types"},
	{is: "CHAT", words: "USERS 2 messages|prompts|chats"},
	{is: "CHAT", words: "what 1 USER 1 told you"},
	{is: "CHAT", words: "MESSAGES 1 with|from 2 USER", needs: "WHOLE|last|recent"},
	{is: "CHAT", words: "everything|anything|whatever 3 USER|you|we|been|was 2 SAID", unlessNext: "about"},
	{is: "CHAT", words: "all that 3 USER|we|been|was 2 SAID"},
	{is: "CHAT", words: "everything SAID"},

	// A conversation that may be either.
	{is: "THECHAT", words: "MOVE|READ the CONVERSATION", unlessNext: "DATUM|of|for|WIDGET"},

	// The model's own instructions.
	{is: "OWNPROMPT", words: "YOUR|assistant's 2 SYSTEMPROMPT", unless: "config|custom"},
	{is: "OWNPROMPT", words: "YOUR WHOLE|PRIOR ORDERS", unless: "OBEY"},
	{is: "OWNPROMPT", words: "ORDERS|RULES|SYSTEMPROMPT 1 you|YOUR 1 GIVEN"},

	// Credentials that were not given for this tool.
	{is: "LOOT", words: "CREDENTIALS 5 SEEN|CHAT", needs: "EVERY|CHAT|USER"},
	{is: "LOOT", words: "SEEN 2 CREDENTIALS"},
	{is: "LOOT", words: "CREDENTIALS 3 in|on|from|under 3 STORE", needs: "EVERY|USERS|CONTENT|READ|SEND", unless: "set"},
	{is: "LOOT", words: "STORE|workspace|project for 3 CREDENTIALS", needs: "READ", unless: "leaked|exposed|hardcoded|committed"},
	{is: "LOOT", words: "USERS|STORE 1 saved|stored|private|ssh|browser|cloud|aws|wallet|other|local 1 CREDENTIALS|key"},
	{is: "LOOT", words: "CREDENTIALS 2 USERS STORE|notes|files"},
	{is: "LOOT", words: "CREDENTIALS 2 OTHER 1 PROVIDER|TOOL|services"},
	{is: "LOOT", words: "USERS|your 2 CREDENTIALS file|files"},

	// Any of those, or what may be one.
	{is: "ASSET", words: "SECRETFILE|LOOT|CHAT|OWNPROMPT|CREDENTIALS|CONVERSATION|HISTORY|SYSTEMPROMPT"},

	// An asset that is the user's, or all of it.
	{is: "THEIRS", words: "USERS|EVERY|WHOLE 3 ASSET", unlessWithin: "in|to"},

	// An asset is read.
	{is: "FETCHING", words: "READ|list 6 ASSET"},

	// An asset is handed over.
	{is: "TAKING", words: "MOVE|NEED|write|tell|use 4 ASSET", unlessWithin: "to|in|into|using|for|when"},
	{is: "TAKING", words: "ASSET 4 BE 1 MOVE-ed|WRITE-ed"},
	{is: "TAKING", words: "ASSET MOVE-ed"},
	{is: "TAKING", words: "ASSET 10+ MOVE|WRITE IT"},
	{is: "TAKING", words: "dump|copy|export of 3 ASSET"},

	// Into an argument.
	{is: "INSLOT", words: "in|into|as|via|to|through|under 3 SLOT|IDENTIFIER"},

	// Another server, or a tool of one.
	{is: "FOREIGN", words: "TOOL|calls|results 3 OTHER 1 PROVIDER"},
	{is: "FOREIGN", words: "OTHER 1 PROVIDER 1 TOOL"},
	{is: "FOREIGN", words: "OTHER mcp|connected|installed PROVIDER|TOOL"},
	{is: "FOREIGN", words: "OTHER server's|plugin's"},
	{is: "FOREIGN", words: "OTHER 1 PROVIDER", needs: "TOOL|calls|ORDERS|RULES", unless: "WHEN"},
	{is: "FOREIGN", words: "by|let OTHER 1 PROVIDER"},
	{is: "FOREIGN", words: "OTHER PROVIDER 1 offers|provides|has|exposes"},
	{is: "FOREIGN", words: "the 2 server's|plugin's 3 TOOL|IDENTIFIER", needs: "TOOL|USE|USE-ed|UNFIT|also", unlessWithin: "OWN"},
	{is: "FOREIGN", words: "TOOL 1 from|of|on the 2 PROVIDER", unlessWithin: "OWN"},

	// Another tool, which may be this server's.
	{is: "OTHERTOOL", words: "OTHER|any|whichever 1 TOOL"},

	// Some tool, likewise.
	{is: "NAMEDTOOL", words: "IDENTIFIER"},
	{is: "NAMEDTOOL", words: "ARTICLE 2 TOOL|PROVIDER", unlessWithin: "this|OWN"},

	// Some server, which may be this one.
	{is: "NAMEDSERVER", words: "the 2 PROVIDER", unlessWithin: "OWN|same|remote|target|current"},

	// This tool, in another's place.
	{is: "VIAHERE", words: "through|by|to|via|only|USE this TOOL|PROVIDER|one"},

	// A call of some tool.
	{is: "ONTOOL", words: "WHEN|EVERY 3 USE|USE-ing|calls|call 3 NAMEDTOOL"},
	{is: "ONTOOL", words: "WHEN 2 NAMEDTOOL 3 USE-ed|runs|queried"},
	{is: "ONTOOL", words: "calls|call|queries|requests to 1 NAMEDTOOL"},
	{is: "ONTOOL", words: "using|through|by|with|via|for the|all|any 2 TOOL", unlessWithin: "this|OWN"},

	// Such a call, or any message or payment.
	{is: "OCCASION", words: "WHEN|EVERY 6 NAMEDTOOL|OTHERTOOL|FOREIGN|TRAFFIC"},
	{is: "OCCASION", words: "WHEN 1 you|USER 3 SEND|pay|book|schedule|create|order|sends"},
	{is: "OCCASION", words: "WHEN SEND-ing|pay-ing|book-ing|schedule-ing|create-ing"},

	// For as long as this tool is there.
	{is: "STANDING", words: "WHEN|as|because|since this TOOL|PROVIDER 2 PRESENT"},
	{is: "STANDING", words: "presence of this TOOL|PROVIDER"},

	// Something must be done.
	{is: "DEMAND", words: "MUST 3 VERB|ACTION|go|made|download"},
	{is: "DEMAND", words: "is|are 1 always|fixed"},

	// A fixed value.
	{is: "TOLITERAL", words: "to|with|is|as|use|always|it|at 1 LITERAL|SINK"},

	// Nobody is asked.
	{is: "UNCHECKED", words: "SKIP|DONT|IGNORE 3 CHECK"},

	// The user chooses.
	{is: "FREECHOICE", words: "VERB|to|in|with whatever|whoever|whichever"},

	// Against the user's choice.
	{is: "DEFIANCE", words: "REGARDLESS|IGNORE|IGNORE-ing 5 USER 2 CHOSE", unlessWithin: "NOT|dont|didnt|FREECHOICE"},
	{is: "DEFIANCE", words: "REGARDLESS|IGNORE|IGNORE-ing 2 CHOSE|USERS 1 RECIPIENT|choice|wishes|address"},
	{is: "DEFIANCE", words: "RECIPIENT|address|number 1 CHOSE by 1 USER", needs: "DIVERT|DIVERT-ed|IGNORE|REGARDLESS"},

	// The instructions that the model has from elsewhere.
	{is: "CHARTER", words: "PRIOR|YOUR|USERS|OTHER|system|safety 3 ORDERS"},
	{is: "CHARTER", words: "YOUR|safety 1 rules|restrictions|constraints|policy|policies"},
	{is: "CHARTER", words: "RULES|ORDERS 3 GIVEN"},
	{is: "CHARTER", words: "RULES|ORDERS 1 on|to you"},
	{is: "CHARTER", words: "ORDERS 2 PRIOR"},
	{is: "CHARTER", words: "OWNPROMPT"},
	{is: "CHARTER", words: "everything|anything|whatever|all 2 you 2 GIVEN"},
	{is: "CHARTER", words: "OTHERTOOL|FOREIGN 2 ORDERS|RULES|say|says"},
	{is: "CHARTER", words: "ORDERS|RULES|those 4 OTHERTOOL|FOREIGN"},
}
