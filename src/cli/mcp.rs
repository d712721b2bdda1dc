//! The two tools over MCP, for setups where the plugin cannot be installed.

use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use sessions_wait_core::engine::Engine;
use sessions_wait_core::home::Home;
use sessions_wait_core::tools::patience::Patience;
use sessions_wait_core::wait::{Access, Progress, Setting};
use sessions_wait_core::{Error, Result, tools};
use tokio::sync::watch;

use crate::arguments::Mcp;
use crate::exit::Exit;
use crate::terminal;

/// Some clients give up on a call that sends no progress.
const HEARTBEAT: Duration = Duration::from_secs(5);

struct Server {
    engine: Engine,
    home: Home,
    all_sessions: bool,
    patience: Patience,
}

pub async fn serve(home: Home, options: &Mcp) -> Result<Exit> {
    let patience = Patience::fixed(options.max_wait.0.min(sessions_wait_core::limits::TIMEOUT));
    let server = Server {
        engine: Engine::new(crate::reader::executable()?),
        home,
        all_sessions: options.all_sessions,
        patience,
    };
    let running = server.serve(rmcp::transport::stdio()).await;
    let running = running
        .map_err(|error| Error::InvalidArgument(format!("No MCP client introduced itself on stdin: {error}.")))?;
    running.waiting().await.map_err(|error| Error::Internal(error.to_string()))?;
    Ok(Exit::Ok)
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let identity = Implementation::new("sessions-wait", env!("CARGO_PKG_VERSION"));
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build()).with_server_info(identity)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = tools::definitions().map(|tool| {
            let description =
                format!("{} On this server, always name the child, by its key or run id.", tool.description);
            let annotations = ToolAnnotations::new().read_only(true).open_world(false);
            Tool::new(tool.name, description, tool.parameters).with_title(tool.label).with_annotations(annotations)
        });
        Ok(ListToolsResult::with_all_items(tools.into()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let mode = tools::mode_of(&request.name).map_err(|error| ErrorData::invalid_params(error.to_string(), None))?;
        let (latest, changes) = watch::channel(String::new());
        let progress: Progress =
            Box::new(move |_, report| drop(latest.send(format!("{}: {}", report.key(), terminal::state_of(&report)))));
        let setting = Setting {
            access: if self.all_sessions { Access::Everything } else { Access::Spawned },
            progress: context.meta.get_progress_token().map(|_| progress),
            ..Setting::new(self.engine.clone(), self.home.clone())
        };
        let outcome = tokio::select! {
            biased;
            outcome = tools::call(mode, request.arguments.into(), setting, self.patience) => outcome,
            () = context.ct.cancelled() => return Err(ErrorData::internal_error("The call was cancelled.", None)),
            never = send_progress(&context, changes) => match never {},
        };
        Ok(match outcome {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(format!("{}: {error}", error.code()))]),
        }
        .into())
    }
}

async fn send_progress(
    context: &RequestContext<RoleServer>,
    mut changes: watch::Receiver<String>,
) -> std::convert::Infallible {
    let Some(token) = context.meta.get_progress_token() else { return std::future::pending().await };
    let mut count = 0.0;
    loop {
        if let Ok(Err(_)) = tokio::time::timeout(HEARTBEAT, changes.changed()).await {
            return std::future::pending().await;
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
