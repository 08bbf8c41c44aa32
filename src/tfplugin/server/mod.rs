//! The plugin process. [`serve`] binds a private socket, prints the handshake line for the CLI, admits only that CLI
//! over mutual TLS, and answers its gRPC calls in `grpc` until it is told to shut down.

mod actions;
mod convert;
mod describe;
mod grpc;
mod handshake;
mod listener;
mod logs;
mod signals;
mod tls;

#[allow(clippy::all, reason = "generated")]
mod proto {
    include!(concat!(env!("OUT_DIR"), "/tfplugin6.rs"));

    pub mod controller {
        include!(concat!(env!("OUT_DIR"), "/plugin.rs"));
    }
}

use std::error::Error;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use tokio_util::sync::CancellationToken;
use tonic::transport::Server;

pub use handshake::started_by_cli;

use self::listener::Listener;
use self::proto::controller::grpc_controller_server::GrpcControllerServer;
use self::proto::provider_server::ProviderServer;
use super::{Plugin, Provider};

type Failure = Box<dyn Error + Send + Sync>;

/// What Go providers allow. tonic's own limit is too small for a large state.
const MAX_MESSAGE_BYTES: usize = 256 << 20;
/// Time for the reply to Shutdown to leave. Waiting for the CLI's open streams to end would get us killed.
const DRAIN: Duration = Duration::from_millis(200);
/// Handshakes in progress at once, so that a silent connection holds up no other.
const HANDSHAKES: usize = 64;

#[derive(Clone, Copy)]
pub enum Mode {
    /// Started by the CLI.
    Plugin,
    /// Started by hand, for a CLI to attach to under this source address.
    Debug { address: &'static str },
}

/// Serves until the CLI ends the process.
pub fn serve<P: Provider>(plugin: Plugin<P>, mode: Mode) -> Result<(), Failure> {
    logs::install();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(run(Arc::new(plugin), mode));
    runtime.shutdown_background();
    result
}

async fn run<P: Provider>(plugin: Arc<Plugin<P>>, mode: Mode) -> Result<(), Failure> {
    let told_to_exit = signals::watch(mode, || plugin.stop())?;
    let listener = Listener::bind().await?;
    let (tls, greeting) = match mode {
        Mode::Plugin => {
            let tls = handshake::client_certificate().map(|pem| tls::Pinned::to(&pem)).transpose()?;
            let line = handshake::line(&listener, tls.as_ref());
            (tls, line)
        }
        Mode::Debug { address } => (None, handshake::reattach_instructions(&listener, address)),
    };
    writeln!(std::io::stdout(), "{greeting}")?;
    tracing::debug!(version = env!("CARGO_PKG_VERSION"), tls = tls.is_some(), "serving");

    let shutdown = CancellationToken::new();
    let provider = ProviderServer::new(grpc::Service(Arc::clone(&plugin)))
        .max_decoding_message_size(MAX_MESSAGE_BYTES)
        .max_encoding_message_size(MAX_MESSAGE_BYTES);
    let controller = GrpcControllerServer::new(grpc::Controller(shutdown.clone()));
    let router = Server::builder().add_service(provider).add_service(controller);
    let serving = async {
        match &tls {
            Some(tls) => {
                let handshakes =
                    listener.incoming().map(|stream| tls.accept(stream)).buffer_unordered(HANDSHAKES);
                let admitted = handshakes.filter_map(std::future::ready).map(Ok::<_, Failure>);
                router.serve_with_incoming_shutdown(admitted, shutdown.cancelled()).await
            }
            None => {
                let incoming = listener.incoming().map(Ok::<_, Failure>);
                router.serve_with_incoming_shutdown(incoming, shutdown.cancelled()).await
            }
        }
    };
    let drained = async {
        shutdown.cancelled().await;
        tokio::time::sleep(DRAIN).await;
    };
    tokio::select! {
        result = serving => result?,
        () = drained => {}
        () = told_to_exit => {}
    }
    Ok(())
}
