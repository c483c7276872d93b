package presets

import "github.com/toolbus-mcp/toolbus/guard"

const (
	untrusted = guard.Untrusted
	private   = guard.Private
	outbound  = guard.Outbound
)

// table is model-labelled. A tool is outbound only if a stranger can read what it sends: so a URL of the
// caller's choice is, and a query to a search engine or a write inside one's own workspace is not.
var table = []preset{{
	name:     "GitHub",
	programs: "@modelcontextprotocol/server-github mcp-server-github github-mcp-server ghcr.io/github/github-mcp-server mcp/github",
	hosts:    "api.githubcopilot.com",
	labels: []group{
		{0, "*_reaction add_sub_issue create_branch list_issue_fields list_issue_types list_discussion_categories " +
			"update_issue_assignees update_issue_milestone update_issue_state update_issue_type " +
			"update_pull_request_branch update_pull_request_draft_state update_pull_request_state"},
		{untrusted, "issue_read get_issue* list_issues search_issues find_duplicate pull_request_read get_pull_request* list_pull_requests " +
			"search_pull_requests get_discussion* list_discussions list_notifications get_notification_details get_gist"},
		{private, "get_file_* get_repository_tree get_commit list_commits search_commits search_code get_job_logs " +
			"get_*_alert list_*_alerts get_code_quality_finding list_*repository_security_advisories repo://*"},
		{outbound, "add_* create_* update_* push_files issue_write pull_request_review_write submit_pending_pull_request_review " +
			"discussion_comment_write label_write merge_pull_request assign_copilot_* actions_run_trigger"},
	},
	reads: "get_* list_* search_* issue_read pull_request_read issue_dependency_read actions_get actions_list projects_get projects_list",
}, {
	name:     "filesystem",
	programs: "@modelcontextprotocol/server-filesystem mcp-server-filesystem mcp/filesystem",
	labels:   []group{{private, "read_* edit_file"}}, // An edit returns the lines around it.
	reads:    "read_* list_* directory_tree search_files get_file_info",
}, {
	name:     "git",
	programs: "mcp-server-git mcp/git",
	labels:   []group{{private, "git_diff* git_show git_log"}},
	reads:    "git_status git_diff* git_show git_log git_branch",
}, {
	name:     "memory",
	programs: "@modelcontextprotocol/server-memory mcp-server-memory mcp/memory",
	labels:   []group{{private, "read_graph search_nodes open_nodes"}},
	reads:    "read_graph search_nodes open_nodes",
}, {
	name:     "Postgres",
	programs: "@modelcontextprotocol/server-postgres mcp-server-postgres mcp/postgres postgres-mcp crystaldba/postgres-mcp",
	labels:   []group{{private, "query execute_sql get_top_queries"}},
	reads:    "list_schemas list_objects get_object_details get_top_queries",
}, {
	name:     "SQLite",
	programs: "mcp-server-sqlite mcp/sqlite",
	labels:   []group{{private, "read_query write_query memo://*"}},
	reads:    "read_query list_tables describe_table",
}, {
	name:     "Slack",
	programs: "@modelcontextprotocol/server-slack mcp-server-slack mcp/slack slack-mcp-server",
	hosts:    "mcp.slack.com",
	labels: []group{
		{private, "slack_get_* slack_read_* slack_search_* conversations_history conversations_replies conversations_search_messages"},
		{outbound, "slack_post_message slack_reply_to_thread slack_send_message slack_schedule_message conversations_add_message"},
	},
	reads: "slack_get_* slack_list_* slack_read_* slack_search_*",
}, {
	name:     "Gmail",
	programs: "@gongrzhe/server-gmail-autoauth-mcp @shinzolabs/gmail-mcp",
	labels: []group{
		{untrusted | private, "read_email search_emails get_message list_messages get_thread list_threads get_attachment"},
		{private, "get_draft list_drafts"},
		{outbound, "send_* create_filter* create_forwarding_address update_auto_forwarding update_vacation add_delegate"},
	},
	reads: "read_email search_emails get_* list_*",
}, {
	name:     "Google Drive",
	programs: "@modelcontextprotocol/server-gdrive mcp-server-gdrive mcp/gdrive @isaacphi/mcp-gdrive",
	labels:   []group{{untrusted | private, "search gdrive_search gdrive_read_file gsheets_read gdrive:*"}}, // Anyone can share a file with you.
	reads:    "search gdrive_search gdrive_read_file gsheets_read",
}, {
	name:     "Atlassian",
	programs: "mcp-atlassian ghcr.io/sooperset/mcp-atlassian mcp/atlassian",
	hosts:    "mcp.atlassian.com",
	labels: []group{
		{untrusted | private, "jira_get_issue jira_search jira_get_*_issues jira_download_attachments getJiraIssue searchJiraIssuesUsingJql"},
		{private, "confluence_get_* confluence_search getConfluence* searchConfluence* search fetch"},
	},
	reads: "jira_get_* jira_search* confluence_get_* confluence_search* get* search*",
}, {
	name:   "Linear",
	hosts:  "mcp.linear.app",
	labels: []group{{private, "get_* list_*"}},
	reads:  "get_* list_*",
}, {
	name:     "Notion",
	programs: "@notionhq/notion-mcp-server notion-mcp-server mcp/notion",
	hosts:    "mcp.notion.com",
	labels:   []group{{private, "API-retrieve-* API-get-block-children API-post-search API-query-* notion-search notion-fetch notion-get-comments notion-query-*"}},
	reads:    "API-retrieve-* API-get-* API-post-search API-query-* notion-search notion-get-*",
}, {
	name:     "Sentry",
	programs: "@sentry/mcp-server sentry-mcp mcp-server-sentry mcp/sentry",
	hosts:    "mcp.sentry.dev",
	labels: []group{ // Whoever can make an application fail writes its events.
		{untrusted | private, "search_events search_issue* get_sentry_* get_issue_details get_trace_details get_event_attachment analyze_issue_with_seer execute_sentry_tool"},
	},
	reads: "find_* search_* get_*",
}, {
	name:     "fetch",
	programs: "mcp-server-fetch mcp/fetch mcp-fetch-server @kazuph/mcp-fetch",
	labels:   []group{{untrusted | outbound, "*"}},
}, {
	name: "browser",
	programs: "@playwright/mcp playwright-mcp mcp-server-playwright mcp/playwright mcr.microsoft.com/playwright/mcp @executeautomation/playwright-mcp-server " +
		"@modelcontextprotocol/server-puppeteer mcp-server-puppeteer mcp/puppeteer",
	labels: []group{
		{0, "*_close *_resize browser_install *_codegen_session"},
		{untrusted, "*screenshot *_snapshot browser_find *_console_* browser_network_request* *_get_visible_* *_wait* *_hover *_back *_forward console://* screenshot://*"},
		{untrusted | outbound, "*"},
	},
	reads: "browser_snapshot browser_console_messages playwright_get_visible_*",
}, {
	name:     "Brave Search",
	programs: "@modelcontextprotocol/server-brave-search mcp-server-brave-search @brave/brave-search-mcp-server brave-search-mcp-server mcp/brave-search",
	labels:   []group{{untrusted, "*"}},
	reads:    "brave_*",
}, {
	name:     "DuckDuckGo",
	programs: "duckduckgo-mcp-server mcp/duckduckgo",
	labels:   []group{{untrusted, "search"}, {untrusted | outbound, "*"}},
	reads:    "search",
}, {
	name:     "Exa",
	programs: "exa-mcp-server mcp/exa",
	hosts:    "mcp.exa.ai",
	labels:   []group{{untrusted | outbound, "*fetch* crawling* deep_researcher_start"}, {untrusted, "*"}},
	reads:    "*_search_exa",
}, {
	name:     "Tavily",
	programs: "tavily-mcp mcp/tavily",
	hosts:    "mcp.tavily.com",
	labels:   []group{{untrusted, "tavily_search tavily-search"}, {untrusted | outbound, "*"}},
	reads:    "tavily_search tavily-search",
}, {
	name:     "Firecrawl",
	programs: "firecrawl-mcp mcp/firecrawl",
	hosts:    "mcp.firecrawl.dev",
	labels: []group{
		{0, "*_feedback *_stop firecrawl_monitor_delete firecrawl_monitor_list firecrawl_monitor_get"},
		{untrusted, "*_search *_status firecrawl_monitor_check* firecrawl_research_*"},
		{untrusted | outbound, "*"},
	},
	reads: "*_search *_status",
}}
