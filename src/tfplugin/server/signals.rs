//! Signals. They reach the CLI's whole process group, and dying of one would leave a create unrecorded.

use std::future::Future;
use std::io;

use super::Mode;

/// Takes over the signals at once, and returns a future that ends when the process should.
#[cfg(unix)]
pub fn watch(mode: Mode, stop: impl Fn()) -> io::Result<impl Future<Output = ()>> {
    use std::os::unix::process::parent_id;
    use std::time::Duration;

    use tokio::signal::unix::{SignalKind, signal};
    use tokio::time::sleep;

    /// After SIGTERM, time for writes in flight to be answered and handed to the CLI.
    const GRACE: Duration = Duration::from_secs(90);

    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let parent = parent_id();
    Ok(async move {
        if let Mode::Debug { .. } = mode {
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
            return;
        }
        // SIGINT is left unanswered: the CLI gets it too, and sends StopProvider.
        let terminated = async {
            terminate.recv().await;
            stop();
            sleep(GRACE).await;
        };
        // A process that holds credentials should not outlive a CLI that was killed.
        let orphaned = async {
            while parent_id() == parent {
                sleep(Duration::from_secs(1)).await;
            }
        };
        tokio::select! { () = terminated => {}, () = orphaned => {} }
    })
}

/// The CLI takes Ctrl-Break for an interrupt too, and answers either with StopProvider.
#[cfg(windows)]
pub fn watch(mode: Mode, _stop: impl Fn()) -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::windows::{ctrl_break, ctrl_c};

    let (mut interrupt, mut pause) = (ctrl_c()?, ctrl_break()?);
    Ok(async move {
        // Both are listened for throughout: with no listener left, Windows ends the process.
        loop {
            tokio::select! { _ = interrupt.recv() => {}, _ = pause.recv() => {} }
            if let Mode::Debug { .. } = mode {
                return;
            }
        }
    })
}
