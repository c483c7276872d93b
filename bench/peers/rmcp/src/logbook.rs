//! The workload's tools.

use rmcp::{
    Json, ServerHandler,
    handler::server::{router::tool::ToolRouter, wrapper::Parameters},
    schemars::{self, JsonSchema},
    tool, tool_handler, tool_router,
};
use serde::{Deserialize, Serialize};

#[derive(Deserialize, JsonSchema)]
struct SearchArgs {
    /// Words to look for
    query: String,
    /// Most entries to return
    #[serde(default = "default_limit")]
    limit: usize,
}

fn default_limit() -> usize {
    5
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
struct Hit {
    date: &'static str,
    author: String,
    text: String,
}

#[derive(Serialize, JsonSchema)]
struct SearchResult {
    hits: Vec<Hit>,
}

#[derive(Deserialize, JsonSchema)]
struct EchoArgs {
    /// Text to send back
    text: String,
}

pub struct Logbook {
    tools: ToolRouter<Self>,
}

#[tool_router]
impl Logbook {
    /// Builds the router once, with `copies` more of search_logbook.
    pub fn new(copies: usize) -> Self {
        let mut tools = Self::tool_router();
        let search = Self::search_logbook_tool_attr();
        for i in 0..copies {
            let mut copy = search.clone();
            copy.name = format!("search_{i:04}").into();
            tools = tools.with_route((copy, Self::search_logbook));
        }
        Self { tools }
    }

    #[tool(
        description = "Search the operations logbook for past entries. Use this when the user asks about a previous incident, an error message, or how something was handled before."
    )]
    fn search_logbook(&self, Parameters(args): Parameters<SearchArgs>) -> Json<SearchResult> {
        let hit = |i| Hit {
            date: "2026-03-14",
            author: format!("shift-{i}"),
            text: format!(
                "Transfers stalled on \"{}\" at the storage site.\nRestarted the agent and the queue drained within 20 minutes.",
                args.query
            ),
        };
        Json(SearchResult {
            hits: (0..args.limit).map(hit).collect(),
        })
    }

    #[tool(description = "Send the text back.")]
    fn echo(&self, Parameters(args): Parameters<EchoArgs>) -> String {
        args.text
    }
}

#[tool_handler(router = self.tools)]
impl ServerHandler for Logbook {}
