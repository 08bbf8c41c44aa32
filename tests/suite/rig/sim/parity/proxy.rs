//! A gRPC proxy between a real CLI and the real provider, which records the calls in a [`Trace`].

use std::collections::BTreeMap;
use std::error::Error;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use http_body_util::{BodyExt, Full};
use hyper::body::{Body, Bytes, Incoming};
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::{TokioExecutor, TokioIo};
use prost::Message;
use serde_json::Value as Json;
use terraform_provider_hardened::aws::Host;
use terraform_provider_hardened::tfplugin::value::msgpack;
use terraform_provider_hardened::tfplugin::{Type, Value};
use terraform_provider_hardened::{ADDRESS, provider};
use tokio::net::{UnixListener, UnixStream};
use tokio::runtime::Runtime;

use crate::rig::sim::trace::{Rpc, Trace, stamp};
use crate::rig::{BINARY, Running, Workspace};

#[allow(clippy::all, dead_code, reason = "generated")]
mod proto {
    include!(concat!(env!("OUT_DIR"), "/tfplugin6.rs"));
}

type Failure = Box<dyn Error + Send + Sync>;

/// A gRPC message starts with a flag for compression and its length.
const FRAME_HEADER_LEN: usize = 5;

static TYPES: LazyLock<BTreeMap<String, Type>> = LazyLock::new(|| {
    let plugin = provider::plugin(Host::default());
    plugin.catalog.resources.iter().map(|(name, it)| (name.clone(), it.block().ty.clone())).collect()
});

pub struct RecordingProxy {
    pub trace: Trace,
    runtime: Option<Runtime>,
    _provider: Running,
}

impl RecordingProxy {
    /// Starts the provider and the proxy, and points the workspace's CLI at the proxy.
    pub fn on(ws: &mut Workspace) -> Self {
        let mut command = ws.command(BINARY);
        // With the cookie set, the provider keeps a journal, and treats all CLI commands as one.
        command.arg("--debug").env("TF_PLUGIN_MAGIC_COOKIE", "any");
        let mut provider = Running::start(command);
        let printed = provider.wait_until(|output| output.stdout.ends_with("'\n")).stdout;
        let mut reattach: Json = printed.split('\'').nth(1).unwrap().parse().unwrap();
        let (ours, socket) = (ws.home().join("proxy"), &mut reattach[ADDRESS]["Addr"]["String"]);
        let theirs = PathBuf::from(socket.as_str().unwrap());
        *socket = ours.to_str().into();
        ws.env("TF_REATTACH_PROVIDERS", reattach.to_string());

        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let (runtime, trace) = (runtime.unwrap(), Trace::default());
        let listener = runtime.block_on(async { UnixListener::bind(ours).unwrap() });
        runtime.spawn(serve(listener, theirs.into(), trace.clone()));
        Self { trace, runtime: Some(runtime), _provider: provider }
    }
}

impl Drop for RecordingProxy {
    fn drop(&mut self) {
        self.runtime.take().unwrap().shutdown_background();
    }
}

async fn serve(listener: UnixListener, provider: Arc<PathBuf>, trace: Trace) {
    while let Ok((stream, _)) = listener.accept().await {
        let (provider, trace) = (provider.clone(), trace.clone());
        let service = service_fn(move |request| relay(request, provider.clone(), trace.clone()));
        let server = hyper::server::conn::http2::Builder::new(TokioExecutor::new());
        tokio::spawn(async move { server.serve_connection(TokioIo::new(stream), service).await });
    }
}

async fn relay(
    request: Request<Incoming>,
    provider: Arc<PathBuf>,
    trace: Trace,
) -> Result<Response<impl Body<Data = Bytes, Error: Into<Failure>>>, Failure> {
    let (head, body) = request.into_parts();
    let (method, body) = (head.uri.path().to_owned(), body.collect().await?.to_bytes());
    let stream = TokioIo::new(UnixStream::connect(&*provider).await?);
    let (mut sender, connection) =
        hyper::client::conn::http2::handshake(TokioExecutor::new(), stream).await?;
    tokio::spawn(connection);
    let reply = sender.send_request(Request::from_parts(head, Full::new(body.clone()))).await?;
    let (head, reply) = reply.into_parts();
    let reply = reply.collect().await?;
    let trailers = reply.trailers().unwrap_or(&head.headers).clone();
    let reply = observe(&trace, method.rsplit('/').next().unwrap(), &body, reply.to_bytes());
    Ok(Response::from_parts(head, Full::new(reply).with_trailers(std::future::ready(Some(Ok(trailers))))))
}

/// Records a call, and returns its reply with the private data stamped.
fn observe(trace: &Trace, method: &str, request: &[u8], reply: Bytes) -> Bytes {
    let record = |ty: &str, rpc, prior, config, private: &[u8]| {
        let decode = |value: Option<proto::DynamicValue>| {
            value.map_or(Value::Null, |it| msgpack::decode(&it.msgpack, &TYPES[ty]).unwrap())
        };
        Some(trace.record(ty, rpc, &decode(prior), &decode(config), private))
    };
    match method {
        "ImportResourceState" => {
            let it: proto::ImportRequest = decode_frame(request);
            let trail = record(&it.type_name, Rpc::Import, None, None, &[]);
            edit_frame(&reply, |reply: &mut proto::ImportResponse| {
                stamp(&mut reply.imported[0].private, trail)
            })
        }
        "ReadResource" => {
            let it: proto::ReadRequest = decode_frame(request);
            let trail = record(&it.type_name, Rpc::Read, it.state, None, &it.private);
            edit_frame(&reply, |reply: &mut proto::ReadResponse| stamp(&mut reply.private, trail))
        }
        "PlanResourceChange" => {
            let it: proto::PlanRequest = decode_frame(request);
            let trail = record(&it.type_name, Rpc::Plan, it.prior_state, it.config, &it.private);
            edit_frame(&reply, |reply: &mut proto::PlanResponse| stamp(&mut reply.private, trail))
        }
        "ApplyResourceChange" => {
            let it: proto::ApplyRequest = decode_frame(request);
            let trail = record(&it.type_name, Rpc::Apply, it.prior_state, it.config, &it.private);
            edit_frame(&reply, |reply: &mut proto::ApplyResponse| stamp(&mut reply.private, trail))
        }
        _ => reply,
    }
}

fn decode_frame<M: Message + Default>(frame: &[u8]) -> M {
    M::decode(&frame[FRAME_HEADER_LEN..]).unwrap()
}

fn edit_frame<M: Message + Default>(frame: &[u8], edit: impl FnOnce(&mut M)) -> Bytes {
    let mut message = decode_frame(frame);
    edit(&mut message);
    let length = u32::try_from(message.encoded_len()).unwrap();
    [&[0][..], &length.to_be_bytes(), &message.encode_to_vec()].concat().into()
}
