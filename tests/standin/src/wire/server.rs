//! The stand-in as an HTTP server on loopback.

use std::error::Error;
use std::io;
use std::net::Ipv4Addr;
use std::thread::JoinHandle;

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::sync::oneshot;

use super::{Outcome, control};
use crate::Aws;

/// A running server. Dropping it stops the server and closes its connections.
#[derive(Debug)]
#[must_use = "the server stops when this is dropped"]
pub struct Server {
    url: String,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Server {
    /// The endpoint for every service, such as `http://127.0.0.1:40123`.
    pub fn url(&self) -> &str {
        &self.url
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            // A panic there has been printed already, and the client has seen its connection close.
            let _ = thread.join();
        }
    }
}

impl Aws {
    /// Serves on a free loopback port, from a thread of its own and by the real clock.
    pub fn serve(&self) -> Server {
        start(self.clone()).expect("the stand-in needs a loopback port and a thread")
    }
}

fn start(aws: Aws) -> io::Result<Server> {
    let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    listener.set_nonblocking(true)?;
    let url = format!("http://{}", listener.local_addr()?);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let listener = {
        let _context = runtime.enter();
        TcpListener::from_std(listener)?
    };
    runtime.spawn(accept(aws, listener));
    let (stop, stopped) = oneshot::channel();
    let thread = std::thread::Builder::new().name("aws-standin".into()).spawn(move || {
        let _ = runtime.block_on(stopped);
    })?;
    Ok(Server { url, running: Some((stop, thread)) })
}

async fn accept(aws: Aws, listener: TcpListener) {
    loop {
        let Ok((stream, _)) = listener.accept().await else { continue };
        // Without it a connection is slower, and no less correct.
        let _ = stream.set_nodelay(true);
        let aws = aws.clone();
        let service = service_fn(move |request| handle(aws.clone(), request));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

/// An error closes the connection without an answer.
async fn handle(
    aws: Aws,
    request: Request<Incoming>,
) -> Result<Response<Full<Bytes>>, Box<dyn Error + Send + Sync>> {
    let (head, body) = request.into_parts();
    let body = body.collect().await?.to_bytes();
    if let Some(route) = head.uri.path().strip_prefix("/_standin/") {
        return Ok(control::handle(&aws, route, &body).map(Full::new));
    }
    match aws.exchange(&head.headers, &body).await {
        Outcome::Answered(response) => Ok(response.map(Full::new)),
        Outcome::Refused | Outcome::Dropped => Err("an injected fault".into()),
    }
}
