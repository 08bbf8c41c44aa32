//! The socket that the CLI connects to: a unix socket in a private folder, or loopback TCP on Windows.

use std::io;
use std::time::Duration;

use futures_util::{Stream, stream};
#[cfg(not(unix))]
use tokio::net::{TcpListener as Socket, TcpStream as Connection};
#[cfg(unix)]
use tokio::net::{UnixListener as Socket, UnixStream as Connection};

pub struct Listener {
    socket: Socket,
    pub address: String,
    /// Removed, with the socket, on drop.
    #[cfg(unix)]
    _folder: tempfile::TempDir,
}

#[cfg(unix)]
impl Listener {
    pub const NETWORK: &str = "unix";

    pub async fn bind() -> io::Result<Self> {
        let wanted = std::env::var_os("PLUGIN_UNIX_SOCKET_DIR").map_or_else(std::env::temp_dir, Into::into);
        // A socket's path is limited to about 100 bytes, which a deep TMPDIR exceeds.
        Self::bind_under(&wanted).or_else(|_| Self::bind_under("/tmp".as_ref()))
    }

    fn bind_under(parent: &std::path::Path) -> io::Result<Self> {
        use std::os::unix::fs::PermissionsExt;
        let owner_only = std::fs::Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("plugin").permissions(owner_only).tempdir_in(parent)?;
        let path = folder.path().join("socket");
        Ok(Self { socket: Socket::bind(&path)?, address: path.display().to_string(), _folder: folder })
    }
}

#[cfg(not(unix))]
impl Listener {
    pub const NETWORK: &str = "tcp";

    pub async fn bind() -> io::Result<Self> {
        let port = |name| std::env::var(name).ok().and_then(|port| port.parse::<u16>().ok()).unwrap_or(0);
        for port in port("PLUGIN_MIN_PORT")..=port("PLUGIN_MAX_PORT") {
            if let Ok(socket) = Socket::bind((std::net::Ipv4Addr::LOCALHOST, port)).await {
                return Ok(Self { address: socket.local_addr()?.to_string(), socket });
            }
        }
        Err(io::Error::other("no port between PLUGIN_MIN_PORT and PLUGIN_MAX_PORT is free"))
    }
}

impl Listener {
    pub fn incoming(&self) -> impl Stream<Item = Connection> {
        stream::unfold(&self.socket, |socket| async move {
            loop {
                match socket.accept().await {
                    Ok((connection, _)) => {
                        // Otherwise each small reply waits for the last one's acknowledgement.
                        #[cfg(not(unix))]
                        let _ = connection.set_nodelay(true);
                        return Some((connection, socket));
                    }
                    Err(error) => {
                        tracing::warn!(%error, "cannot accept a connection");
                        tokio::time::sleep(Duration::from_millis(100)).await;
                    }
                }
            }
        })
    }
}
