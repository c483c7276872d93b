//! Serves the workload with the official Rust SDK, in its fastest settings. Flags as in ../../workload.

mod logbook;

use std::{error::Error, sync::Arc};

use axum::serve::ListenerExt;
use rmcp::{
    ServiceExt,
    transport::{
        StreamableHttpServerConfig, StreamableHttpService, io::stdio_pipes,
        streamable_http_server::session::never::NeverSessionManager,
    },
};
use tokio::{net::TcpListener, runtime::Builder};

use logbook::Logbook;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn flag(name: &str) -> Option<String> {
    std::env::args().skip_while(|arg| arg != name).nth(1)
}

fn main() -> Result<(), Box<dyn Error>> {
    let logbook = Arc::new(Logbook::new(flag("-tools").map_or(Ok(0), |n| n.parse())?));
    let addr = flag("-http");
    // One pipe is served fastest by one thread, and many connections by one thread a core.
    let mut runtime = match flag("-runtime").as_deref() {
        Some("single") => Builder::new_current_thread(),
        None if addr.is_none() => Builder::new_current_thread(),
        Some("multi") | None => Builder::new_multi_thread(),
        Some(other) => return Err(format!("-runtime {other}: want single or multi").into()),
    };
    runtime.enable_all().build()?.block_on(async {
        match addr {
            Some(addr) => serve_http(logbook, &addr).await,
            None => serve_stdio(logbook).await,
        }
    })
}

async fn serve_stdio(logbook: Arc<Logbook>) -> Result<(), Box<dyn Error>> {
    logbook.serve(stdio_pipes()).await?.waiting().await?;
    Ok(())
}

async fn serve_http(logbook: Arc<Logbook>, addr: &str) -> Result<(), Box<dyn Error>> {
    // With sessions, this SDK answers only in event streams.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true);
    let service = StreamableHttpService::new(
        move || Ok(logbook.clone()),
        Arc::new(NeverSessionManager::default()),
        config,
    );
    let listener = TcpListener::bind(addr)
        .await?
        .tap_io(|conn| conn.set_nodelay(true).expect("set TCP_NODELAY"));
    let app = axum::Router::new().route_service("/mcp", service);
    Ok(axum::serve(listener, app.into_make_service()).await?)
}
