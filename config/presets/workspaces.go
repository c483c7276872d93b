package presets

var linear = preset{
	name:  "Linear",
	hosts: "mcp.linear.app",
	groups: []group{{
		labels: private,
		reads: `
			search fetch get_issue list_issues list_my_issues list_comments get_attachment get_issue_status
			list_issue_statuses list_issue_labels list_cycles get_project list_projects list_project_labels get_milestone
			list_milestones get_status_updates get_initiative list_initiatives list_initiative_labels get_document
			list_documents get_template list_templates get_release list_releases list_release_pipelines get_release_note
			list_release_notes get_diff get_diff_threads list_diffs list_review_criteria list_customers list_customer_needs
			list_custom_views get_notifications get_triage_responsibility get_workspace get_team list_teams get_user
			list_users get_agent_context get_agent_skill list_agent_skills`,
		others: `
			save_issue update_issue save_project update_project save_milestone save_initiative save_status_update
			save_document update_document save_release save_release_note save_customer save_customer_need update_diff
			update_diff_finding merge_diff`,
	}, {
		// It fetches the images that any Markdown links to.
		labels: outbound,
		others: "extract_images",
	}, {
		labels: none,
		reads:  "whoami search_documentation",
		others: `
			create_issue create_project create_document create_comment save_comment delete_comment create_attachment
			create_attachment_from_upload prepare_attachment_upload prepare_file_upload delete_attachment create_issue_label
			save_issue_label retire_issue_label restore_issue_label save_project_label retire_project_label
			restore_project_label create_initiative_label save_initiative_label retire_initiative_label
			restore_initiative_label save_diff_comment delete_diff_comment resolve_diff_thread submit_diff_review
			delete_review_criterion delete_customer delete_customer_need delete_status_update share_issue unshare_issue
			mark_notification`,
	}},
}

var notion = preset{
	name:     "Notion",
	programs: "@notionhq/notion-mcp-server notion-mcp-server mcp/notion",
	groups: []group{{
		labels: private,
		reads: `
			API-post-search API-retrieve-a-page API-retrieve-page-markdown API-retrieve-a-page-property API-retrieve-a-block
			API-get-block-children API-retrieve-a-comment API-retrieve-a-database API-retrieve-a-data-source
			API-query-data-source API-post-database-query API-list-data-source-templates API-get-user API-get-users`,
		others: `
			API-patch-page API-update-page-markdown API-move-page API-update-a-block API-delete-a-block
			API-update-a-data-source`,
	}, {
		labels: none,
		reads:  "API-get-self",
		others: "API-post-page API-patch-block-children API-create-a-comment API-create-a-data-source",
	}},
	stateless: "@notionhq/notion-mcp-server notion-mcp-server",
}

var hostedNotion = preset{
	name:  "hosted Notion",
	hosts: "mcp.notion.com",
	groups: []group{{
		labels: private,
		reads: `
			notion-search notion-search-agents notion-get-comments notion-get-teams notion-get-user notion-get-users
			notion-get-async-task notion-query-data-sources notion-query-database-view notion-query-meeting-notes
			notion-list-recent-pages notion-list-favorite-pages notion-list-private-pages notion-list-shared-pages`,
		others: "notion-fetch notion-download-attachment notion-update-data-source notion-update-view",
	}, {
		// It downloads the file from any URL.
		labels: outbound,
		others: "notion-create-attachment",
	}, {
		labels: none,
		reads:  "notion-get-self",
		others: `
			notion-create-pages notion-update-page notion-move-pages notion-duplicate-page notion-restore-pages
			notion-convert-page-to-skill notion-create-comment notion-create-database notion-update-database
			notion-create-view notion-create-folder notion-update-folder notion-create-file-upload`,
	}},
}

var googleDrive = preset{
	name:     "Google Drive",
	programs: "@modelcontextprotocol/server-gdrive mcp-server-gdrive mcp/gdrive @isaacphi/mcp-gdrive",
	groups: []group{{
		// Anyone can share a file with you.
		labels: untrusted | private,
		reads:  "search gdrive_search gdrive_read_file gsheets_read",
		others: "gdrive:*",
	}, {
		// The sheet may be one that a stranger has shared.
		labels: outbound,
		others: "gsheets_update_cell",
	}},
}

var sentry = preset{
	name:     "Sentry",
	programs: "@sentry/mcp-server sentry-mcp mcp-server-sentry mcp/sentry",
	hosts:    "mcp.sentry.dev",
	groups: []group{{
		// Whoever can make an application fail writes its events.
		labels: untrusted | private,
		reads: `
			search_issues search_events search_issue_events get_sentry_resource get_sentry_issue get_issue_details
			get_issue_tag_values get_trace_details get_event_attachment`,
		others: "update_issue analyze_issue_with_seer execute_sentry_tool sentry-issue",
	}, {
		labels: none,
		reads: `
			whoami find_organizations find_projects find_teams find_releases find_dsns search_docs get_doc
			search_sentry_tools`,
		others: "create_team create_project update_project create_dsn",
	}},
}
