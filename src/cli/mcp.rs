//! The two tools over MCP, for setups where the plugin cannot be installed.

use std::future;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use sessions_wait_core::disk::database::Program;
use sessions_wait_core::engine::Engine;
use sessions_wait_core::home::Home;
use sessions_wait_core::report::Report;
use sessions_wait_core::wait::{Access, CallSetup, Progress, WakeMemory};
use sessions_wait_core::{Error, Result, tools};
use tokio::sync::watch;

use crate::arguments::McpFlags;
use crate::exit::Exit;
use crate::terminal::words;

/// Some clients give up on a call that sends no progress.
const HEARTBEAT: Duration = Duration::from_secs(5);

struct McpServer {
    engine: Engine,
    home: Home,
    all_sessions: bool,
    longest: Duration,
    /// A server has one client, so this is what that client has been woken for.
    woken: WakeMemory,
}

pub async fn serve(home: Home, options: &McpFlags) -> Result<Exit> {
    let server = McpServer {
        engine: Engine::new(Program::new(crate::reader::executable()?)),
        home,
        all_sessions: options.all_sessions,
        longest: options.max_wait.0.min(sessions_wait_core::limits::TIMEOUT),
        woken: WakeMemory::new(),
    };
    let running = server.serve(rmcp::transport::stdio()).await;
    let running = running
        .map_err(|error| Error::InvalidArgument(format!("No MCP client introduced itself on stdin: {error}.")))?;
    running.waiting().await.map_err(|error| Error::Internal(error.to_string()))?;
    Ok(Exit::Ok)
}

impl ServerHandler for McpServer {
    fn get_info(&self) -> ServerConfig {
        let identity = Implementation::new("sessions-wait", env!("CARGO_PKG_VERSION"));
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build()).with_server_info(identity)
    }

    fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> impl Future<Output = Result<ListToolsResult, ErrorData>> {
        let output_schema = takes_structure(&context).then(|| Arc::new(tools::mcp::output_schema()));
        let tools = tools::mcp::definitions(self.all_sessions, self.longest).map(|tool| {
            let annotations = ToolAnnotations::new().read_only(true).open_world(false);
            let mut tool = Tool::new(tool.name, tool.description, tool.parameters)
                .with_title(tool.label)
                .with_annotations(annotations);
            tool.output_schema.clone_from(&output_schema);
            tool
        });
        future::ready(Ok(ListToolsResult::with_all_items(tools.into())))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let mode = tools::mode_of(&request.name).map_err(|error| ErrorData::invalid_params(error.to_string(), None))?;
        let (latest, changes) = watch::channel(String::new());
        let progress: Progress = Box::new(move |_, report| drop(latest.send(describe(&report))));
        let setup = CallSetup {
            access: if self.all_sessions { Access::Everything } else { Access::Spawned },
            progress: context.meta.get_progress_token().map(|_| progress),
            longest: self.longest,
            told: self.woken.news_ids(),
            ..CallSetup::new(self.engine.clone(), self.home.clone())
        };
        let outcome = tokio::select! {
            biased;
            outcome = tools::mcp::call(mode, request.arguments.into(), setup) => outcome,
            () = context.ct.cancelled() => return Err(ErrorData::internal_error("The call was cancelled.", None)),
            never = send_progress(&context, changes) => never,
        };
        Ok(match outcome {
            Ok((text, wakes)) => {
                self.woken.remember(wakes);
                let structured = takes_structure(&context).then(|| serde_json::from_str(&text).ok()).flatten();
                let mut result = CallToolResult::success(vec![ContentBlock::text(text)]);
                result.structured_content = structured;
                result
            }
            Err(error) => CallToolResult::error(vec![ContentBlock::text(format!("{}: {error}", error.code()))]),
        }
        .into())
    }
}

/// OpenClaw shows its model `structuredContent` spread over many lines, on 2026.9 beside the text, and then cuts
/// what is too long. A page that fits as text would lose its end that way.
fn takes_structure(context: &RequestContext<RoleServer>) -> bool {
    context.peer.peer_info().is_none_or(|client| !client.client_info.name.starts_with("openclaw"))
}

fn describe(report: &Report) -> String {
    let tool = report.unfinished().and_then(|one| one.activity.as_ref()).map(|tool| format!(", in {tool}"));
    format!("{}: {}{}", words::name(report), words::state_or_need(report), tool.unwrap_or_default())
}

async fn send_progress(context: &RequestContext<RoleServer>, mut changes: watch::Receiver<String>) -> ! {
    let Some(token) = context.meta.get_progress_token() else { future::pending::<!>().await };
    let mut count = 0.0;
    loop {
        if let Ok(Err(_)) = tokio::time::timeout(HEARTBEAT, changes.changed()).await {
            future::pending::<!>().await;
        }
        count += 1.0;
        let message = changes.borrow_and_update().clone();
        // A client that has gone away cancels the call too.
        let _ = context
            .peer
            .notify_progress(ProgressNotificationParam::new(token.clone(), count).with_message(message))
            .await;
    }
}
