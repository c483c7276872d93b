package presets

var slack = preset{
	name: "Slack",
	programs: `
		@modelcontextprotocol/server-slack mcp-server-slack mcp/slack slack-mcp-server
		ghcr.io/korotovsky/slack-mcp-server`,
	hosts: "mcp.slack.com",
	groups: []group{{
		labels: private,
		reads: `
			slack_get_channel_history slack_get_thread_replies slack_get_users slack_get_user_profile slack_get_reactions
			slack_list_channels slack_list_channel_members slack_list_user_channels slack_read_channel slack_read_thread
			slack_read_canvas slack_read_file slack_read_list slack_read_user_profile slack_search_public
			slack_search_public_and_private slack_search_channels slack_search_users conversations_history
			conversations_replies conversations_search_messages conversations_unreads attachment_get_data saved_list
			channels_list channels_me users_search usergroups_list`,
		others: "usergroups_me slack://*",
	}, {
		// A channel may be shared with another company, and Slack fetches links to preview them.
		labels: outbound,
		others: `
			slack_post_message slack_reply_to_thread slack_send_message slack_schedule_message slack_complete_file_upload
			slack_create_conversation slack_create_canvas slack_update_canvas slack_create_list slack_update_list
			slack_add_list_record slack_update_list_record conversations_add_message`,
	}, {
		labels: none,
		reads:  "slack_search_emojis",
		others: `
			slack_add_reaction slack_send_message_draft slack_get_file_upload_url reactions_add reactions_remove
			conversations_join conversations_leave conversations_mark saved_update saved_clear_completed usergroups_create
			usergroups_update usergroups_users_update`,
	}},
	stateless: "@modelcontextprotocol/server-slack mcp-server-slack",
}

var gmail = preset{
	name:     "Gmail",
	programs: "@gongrzhe/server-gmail-autoauth-mcp @shinzolabs/gmail-mcp",
	groups: []group{{
		labels: untrusted | private,
		reads:  "read_email search_emails get_message list_messages get_thread list_threads get_attachment",
		others: "download_attachment",
	}, {
		labels: private,
		reads: `
			get_draft list_drafts get_filter list_filters get_vacation get_auto_forwarding get_forwarding_address
			list_forwarding_addresses get_delegate list_delegates get_send_as list_send_as get_smime_info list_smime_info`,
	}, {
		// Filters forward, an alias has a signature and an address for replies, and a watch reports to anyone's topic.
		labels: outbound,
		others: `
			send_email send_message send_draft create_filter create_filter_from_template create_forwarding_address
			update_auto_forwarding update_vacation add_delegate create_send_as update_send_as patch_send_as verify_send_as
			watch_mailbox`,
	}, {
		labels: none,
		reads:  "get_profile get_label list_labels list_email_labels get_imap get_pop get_language",
		others: `
			draft_email create_draft delete_draft modify_email delete_email batch_modify_emails batch_delete_emails
			modify_message trash_message untrash_message delete_message batch_modify_messages batch_delete_messages
			modify_thread trash_thread untrash_thread delete_thread create_label get_or_create_label update_label
			patch_label delete_label delete_filter delete_forwarding_address remove_delegate delete_send_as update_imap
			update_pop update_language insert_smime_info set_default_smime_info delete_smime_info stop_mail_watch`,
	}},
}
