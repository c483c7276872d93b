package presets

var github = preset{
	name: "GitHub",
	programs: `
		github-mcp-server github.com/github/github-mcp-server/cmd/github-mcp-server ghcr.io/github/github-mcp-server
		@modelcontextprotocol/server-github mcp-server-github mcp/github`,
	hosts: "api.githubcopilot.com copilot-api.*.ghe.com",
	groups: []group{{
		// Project items and workflow runs have the titles of issues and pull requests. A change to sub-issues returns an
		// issue.
		labels: untrusted,
		reads: `
			issue_read issue_dependency_read get_issue get_issue_comments list_issues list_sub_issues search_issues
			find_duplicate pull_request_read list_pull_requests search_pull_requests get_pull_request
			get_pull_request_comments get_pull_request_diff get_pull_request_files get_pull_request_reviews
			get_pull_request_status get_discussion get_discussion_comments list_discussions list_notifications
			get_notification_details get_gist list_gists search_repositories list_starred_repositories list_releases
			get_latest_release get_release_by_tag get_global_security_advisory list_global_security_advisories projects_get
			projects_list get_project get_project_item list_projects list_project_items actions_list get_workflow_run
			list_workflow_runs`,
		others: "add_sub_issue remove_sub_issue reprioritize_sub_issue sub_issue_write",
	}, {
		labels: private,
		reads: `
			get_file_contents get_file_blame get_repository_tree get_commit list_commits search_commits search_code
			actions_get get_job_logs get_workflow_run_logs download_workflow_run_artifact get_code_scanning_alert
			list_code_scanning_alerts get_dependabot_alert list_dependabot_alerts get_secret_scanning_alert
			list_secret_scanning_alerts get_code_quality_finding list_repository_security_advisories
			list_org_repository_security_advisories get_teams get_team_members list_repository_collaborators
			get_copilot_space list_copilot_spaces`,
		others: "repo://*",
	}, {
		// Any text of the caller's counts: a branch's name, the commit message of a deletion, the rationale for a new state.
		labels: outbound,
		others: `
			issue_write create_issue update_issue update_issue_title update_issue_body update_issue_labels
			update_issue_assignees update_issue_state update_issue_type set_issue_fields add_issue_comment
			create_pull_request update_pull_request update_pull_request_title update_pull_request_body merge_pull_request
			pull_request_review_write create_pull_request_review submit_pending_pull_request_review
			add_comment_to_pending_review add_pull_request_review_comment add_reply_to_pull_request_comment
			create_repository create_branch create_or_update_file push_files delete_file create_gist update_gist
			discussion_comment_write label_write projects_write update_project_item actions_run_trigger run_workflow
			assign_copilot_to_issue assign_copilot_to_issue_with_intent create_pull_request_with_copilot`,
	}, {
		labels: none,
		reads: `
			get_me search_users search_orgs list_branches list_tags get_tag get_label list_label list_issue_fields
			list_issue_types list_discussion_categories get_project_field list_project_fields get_workflow list_workflows
			list_workflow_jobs list_workflow_run_artifacts get_workflow_run_usage github_support_docs_search ui_get`,
		others: `
			add_issue_reaction add_issue_comment_reaction add_pull_request_review_comment_reaction update_issue_milestone
			issue_dependency_write update_pull_request_branch update_pull_request_draft_state update_pull_request_state
			request_pull_request_reviewers request_copilot_review resolve_review_thread unresolve_review_thread
			delete_pending_pull_request_review fork_repository delete_repository star_repository unstar_repository
			dismiss_notification mark_all_notifications_read manage_notification_subscription
			manage_repository_notification_subscription add_project_item delete_project_item rerun_workflow_run
			rerun_failed_jobs cancel_workflow_run delete_workflow_run_logs AssignCodingAgent issue_to_fix_workflow ui://*`,
	}},
	stateless: "@modelcontextprotocol/server-github mcp-server-github",
}
