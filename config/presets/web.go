package presets

var fetch = preset{
	name:     "fetch",
	programs: "mcp-server-fetch mcp/fetch mcp-fetch-server @kazuph/mcp-fetch",
	groups: []group{{
		labels: untrusted | outbound,
		others: "fetch fetch_html fetch_markdown fetch_txt fetch_json fetch_readable fetch_youtube_transcript imageFetch",
	}},
	routes:    routes{"fetch fetch_html fetch_markdown fetch_txt fetch_json fetch_readable imageFetch": toURL("headers")},
	stateless: "mcp-server-fetch",
}

var brave = preset{
	name: "Brave Search",
	programs: `
		@modelcontextprotocol/server-brave-search mcp-server-brave-search @brave/brave-search-mcp-server
		brave-search-mcp-server mcp/brave-search`,
	groups: []group{{
		labels: untrusted,
		reads: `
			brave_web_search brave_news_search brave_image_search brave_video_search brave_local_search brave_place_search
			brave_summarizer brave_llm_context`,
	}},
	stateless: "@brave/brave-search-mcp-server brave-search-mcp-server",
}

var duckDuckGo = preset{
	name:     "DuckDuckGo",
	programs: "duckduckgo-mcp-server mcp/duckduckgo",
	groups: []group{{
		labels: untrusted | outbound,
		others: "fetch_content",
	}, {
		labels: untrusted,
		reads:  "search expand_link",
	}},
	routes: routes{"fetch_content": toURL()},
}

var exa = preset{
	name:     "Exa",
	programs: "exa-mcp-server mcp/exa",
	hosts:    "mcp.exa.ai",
	groups: []group{{
		// A research agent may visit a URL in its instructions.
		labels: untrusted | outbound,
		others: "web_fetch_exa crawling_exa deep_researcher_start agent_run agent_create_run",
	}, {
		labels: untrusted,
		reads: `
			web_search_exa web_search_advanced_exa deep_search_exa people_search_exa linkedin_search_exa github_search_exa
			wikipedia_search_exa research_paper_search_exa company_research_exa competitor_finder_exa get_code_context_exa
			deep_researcher_check agent_get_run_output agent_wait_for_run`,
	}, {
		labels: none,
		others: "agent_cancel_run web_search_help agent_research_help exa://*",
	}},
	routes: routes{"web_fetch_exa": {URL: "urls"}, "crawling_exa": toURL()},
}

var tavily = preset{
	name:     "Tavily",
	programs: "tavily-mcp mcp/tavily",
	hosts:    "mcp.tavily.com",
	groups: []group{{
		labels: untrusted | outbound,
		others: "tavily_extract tavily_crawl tavily_map tavily_research tavily-extract tavily-crawl tavily-map",
	}, {
		labels: untrusted,
		reads:  "tavily_search tavily-search",
	}},
	routes: routes{"tavily_extract tavily-extract": {URL: "urls", Along: []string{"extract_depth", "format", "query"}}},
}

var firecrawl = preset{
	name:     "Firecrawl",
	programs: "firecrawl-mcp mcp/firecrawl",
	hosts:    "mcp.firecrawl.dev",
	groups: []group{{
		// A search can run the caller's script in the pages that it finds.
		labels: untrusted | outbound,
		others: `
			firecrawl_scrape firecrawl_crawl firecrawl_map firecrawl_extract firecrawl_search firecrawl_agent
			firecrawl_interact firecrawl_monitor_create firecrawl_monitor_update firecrawl_monitor_run`,
	}, {
		labels: untrusted,
		reads: `
			firecrawl_developer_search firecrawl_find_tools firecrawl_check_crawl_status firecrawl_agent_status
			firecrawl_monitor_check firecrawl_monitor_checks firecrawl_research_search_papers
			firecrawl_research_search_github firecrawl_research_inspect_paper firecrawl_research_read_paper
			firecrawl_research_related_papers`,
	}, {
		// It reads a local file.
		labels: private,
		others: "firecrawl_parse",
	}, {
		labels: none,
		reads:  "firecrawl_credit_usage firecrawl_monitor_get firecrawl_monitor_list",
		others: "firecrawl_feedback firecrawl_search_feedback firecrawl_interact_stop firecrawl_monitor_delete",
	}},
	routes: routes{"firecrawl_scrape firecrawl_map": toURL("formats", "includeTags", "excludeTags", "search", "sitemap")},
}
