//! The official Rust SDK's client in its fastest settings, driven by bench/more: rmcp-client single|multi PLAN.

use std::{
    error::Error,
    io::stdin,
    sync::Arc,
    time::{Duration, Instant},
};

use rmcp::{
    RoleClient,
    model::{CallToolRequestParams, ProtocolVersion},
    service::{ClientLifecycleMode, ClientServiceExt, RunningService},
    transport::{
        StreamableHttpClientTransport, TokioChildProcess,
        streamable_http_client::StreamableHttpClientTransportConfig,
    },
};
use serde::Deserialize;
use tokio::{process::Command, runtime::Builder, task::JoinSet};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;
type Client = RunningService<RoleClient, ()>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Plan {
    url: String,
    command: Option<Vec<String>>,
    in_flight: usize,
    call: CallToolRequestParams,
    want: String,
}

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().collect();
    let (mut builder, plan) = match args.as_slice() {
        [_, threads, plan] if threads == "single" => (Builder::new_current_thread(), plan),
        [_, threads, plan] if threads == "multi" => (Builder::new_multi_thread(), plan),
        _ => return Err("usage: rmcp-client single|multi PLAN".into()),
    };
    let plan: Arc<Plan> = Arc::new(serde_json::from_str(plan)?);
    let runtime = builder.enable_all().build()?;
    let client = Arc::new(runtime.block_on(connect(&plan))?);
    for line in stdin().lines() {
        let length = Duration::from_nanos(line?.parse()?);
        let one_call = runtime.block_on(round(&client, &plan, length))?;
        println!("{}", one_call.as_nanos());
    }
    Ok(())
}

async fn connect(plan: &Plan) -> Result<Client> {
    let lifecycle = ClientLifecycleMode::Discover {
        preferred_versions: vec![ProtocolVersion::V_2026_07_28],
    };
    if let Some([program, args @ ..]) = plan.command.as_deref() {
        let mut command = Command::new(program);
        command.args(args);
        let transport = TokioChildProcess::new(command)?;
        return Ok(().serve_with_lifecycle(transport, lifecycle).await?);
    }
    // The SDK's own HTTP client keeps no connections, and its transport allows only 16 calls at once.
    let http = reqwest::Client::builder().no_proxy().build()?;
    let config = StreamableHttpClientTransportConfig::with_uri(plan.url.as_str())
        .max_concurrent_requests(plan.in_flight);
    let transport = StreamableHttpClientTransport::with_client(http, config);
    Ok(().serve_with_lifecycle(transport, lifecycle).await?)
}

/// Keeps the plan's calls in flight for about this long, and returns the time between two replies.
async fn round(client: &Arc<Client>, plan: &Arc<Plan>, length: Duration) -> Result<Duration> {
    let start = Instant::now();
    let lanes: JoinSet<_> = (0..plan.in_flight)
        .map(|_| lane(client.clone(), plan.clone(), start + length))
        .collect();
    let done: u32 = lanes.join_all().await.into_iter().sum::<Result<_>>()?;
    Ok(start.elapsed() / done)
}

/// Makes one call after another, and returns their number.
async fn lane(client: Arc<Client>, plan: Arc<Plan>, end: Instant) -> Result<u32> {
    let mut done = 0;
    while done == 0 || Instant::now() < end {
        let result = client.peer().call_tool(plan.call.clone()).await?;
        match result.content.as_slice() {
            [block] if block.as_text().is_some_and(|t| t.text == plan.want) => done += 1,
            _ => return Err("the reply is wrong".into()),
        }
    }
    Ok(done)
}
