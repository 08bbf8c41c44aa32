//! The stream of an action's events.

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use tokio::sync::mpsc;
use tonic::Status;

use super::convert::{decode, diagnostics};
use super::proto;
use super::proto::action_event::{Kind, Progress};
use crate::tfplugin::{Diagnostic, Plugin, Provider};

pub type Events = BoxStream<'static, Result<proto::ActionEvent, Status>>;

/// Any progress, and then exactly one `completed`. Core takes a stream without one for a success, and crashes on
/// an event that follows a failed one.
pub fn invoke<P: Provider>(plugin: Arc<Plugin<P>>, request: proto::ConfigRequest) -> Events {
    let (sender, mut messages) = mpsc::unbounded_channel();
    // In a task of its own, so that a CLI that hangs up cuts no write off.
    let running = tokio::spawn(async move {
        let ty = plugin.action(&request.type_name)?;
        plugin.invoke(ty, &decode(request.config, ty.block())?, &|message| _ = sender.send(message)).await
    });
    let completed = async {
        let ended_early =
            || Diagnostic::error("The action ended early", "The provider hit a bug. Report it.");
        let found = running.await.unwrap_or_else(|_| Err(ended_early())).unwrap_or_else(|error| vec![error]);
        Kind::Completed(proto::Diagnostics { diagnostics: diagnostics(found) })
    };
    let progress = stream::poll_fn(move |task| messages.poll_recv(task));
    let kinds = progress.map(|message| Kind::Progress(Progress { message })).chain(stream::once(completed));
    kinds.map(|kind| Ok(proto::ActionEvent { kind: Some(kind) })).boxed()
}
