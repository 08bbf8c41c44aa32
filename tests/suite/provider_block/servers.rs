//! Loopback servers that stand between the provider and the stand-in, or hand out credentials.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs;
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

/// Runs until the test's runtime ends.
pub struct Loopback {
    pub address: String,
    log: Log,
}

type Log = Arc<Mutex<Vec<String>>>;

impl Loopback {
    async fn start<F>(serve: impl Fn(TcpStream, Log) -> F + Send + 'static) -> Self
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Self { address: listener.local_addr().unwrap().to_string(), log: Log::default() };
        let log = server.log.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(serve(stream, log.clone()));
            }
        });
        server
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// What it has seen since this was last called.
    pub fn take_log(&self) -> Vec<String> {
        std::mem::take(&mut self.log.lock().unwrap())
    }

    /// Answers these paths, and any other with 404. Logs each request's target and headers.
    pub async fn answering(replies: &[(&'static str, String)]) -> Self {
        let replies = replies.to_vec();
        Self::start(move |stream, log| {
            let replies = replies.clone();
            let service = service_fn(move |request: Request<Incoming>| {
                log.lock().unwrap().push(format!("{} {:?}", request.uri(), request.headers()));
                let found = replies.iter().find(|(path, _)| *path == request.uri().path());
                let (status, body) = found.map_or((404, String::new()), |(_, body)| (200, body.clone()));
                let reply =
                    Response::builder().status(status).header("x-aws-ec2-metadata-token-ttl-seconds", "600");
                async { Ok::<_, Infallible>(reply.body(Full::new(Bytes::from(body))).unwrap()) }
            });
            http1::Builder::new().serve_connection(TokioIo::new(stream), service)
        })
        .await
    }

    /// A proxy that connects to `upstream`, whatever it is asked for. Logs each connection's first request.
    pub async fn proxy(upstream: &str) -> Self {
        let upstream = upstream.trim_start_matches("http://").to_owned();
        Self::start(move |mut client, log| {
            let upstream = upstream.clone();
            async move {
                let head = read_head(&mut client, &log).await?;
                let mut server = TcpStream::connect(upstream).await?;
                if head.starts_with(b"CONNECT") {
                    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
                } else {
                    server.write_all(&head).await?;
                }
                copy_bidirectional(&mut client, &mut server).await
            }
        })
        .await
    }

    pub async fn proxy_that_wants_a_password() -> Self {
        Self::start(async |mut client, log| {
            read_head(&mut client, &log).await?;
            client
                .write_all(b"HTTP/1.1 407 Proxy Authentication Required\r\ncontent-length: 0\r\n\r\n")
                .await?;
            client.read_to_end(&mut Vec::new()).await
        })
        .await
    }

    /// TLS in front of `upstream`, as `127.0.0.1` and `aws.invalid`. Also gives its private authority's PEM.
    pub async fn tls(upstream: &str) -> (Self, String) {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(rcgen::DnType::CommonName, "Private authority");
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let names = CertificateParams::new(["127.0.0.1".to_owned(), "aws.invalid".to_owned()]).unwrap();
        let certificate = names.signed_by(&key, &authority).unwrap();
        let config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![certificate.into()], key.serialize_der().try_into().unwrap());
        let acceptor = TlsAcceptor::from(Arc::new(config.unwrap()));

        let upstream = upstream.trim_start_matches("http://").to_owned();
        let server = Self::start(move |client, log| {
            log.lock().unwrap().push("connected".to_owned());
            let (handshake, upstream) = (acceptor.accept(client), upstream.clone());
            async move {
                copy_bidirectional(&mut handshake.await?, &mut TcpStream::connect(upstream).await?).await
            }
        });
        (server.await, authority.pem())
    }
}

async fn read_head(client: &mut TcpStream, log: &Log) -> std::io::Result<Vec<u8>> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        head.push(client.read_u8().await?);
    }
    log.lock().unwrap().push(String::from_utf8_lossy(&head).into_owned());
    Ok(head)
}
