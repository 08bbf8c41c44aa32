//! A minimal client for the CLI's side of the plugin handshake and its mutual TLS.

use std::error::Error;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use http_body_util::{BodyExt, Full};
use hyper::Request;
use hyper::body::Bytes;
use hyper_util::rt::{TokioExecutor, TokioIo};
use rcgen::{BasicConstraints, Certificate, CertificateParams, IsCa, KeyPair, PKCS_ECDSA_P521_SHA512};
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ClientConfig, RootCertStore};
use tempfile::TempDir;
use tokio::net::UnixStream;
use tokio_rustls::TlsConnector;

use crate::rig::{BINARY, Running};

pub const METADATA: &str = "tfplugin6.Provider/GetMetadata";
pub const STOP: &str = "tfplugin6.Provider/StopProvider";
pub const SHUTDOWN: &str = "plugin.GRPCController/Shutdown";

const COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";
/// A gRPC frame that is not compressed and has length zero.
const EMPTY_MESSAGE: &[u8] = &[0; 5];

pub struct ClientCertificate {
    certificate: Certificate,
    key: KeyPair,
}

impl ClientCertificate {
    /// Generates a certificate as the CLIs do: self-signed, P-521, and flagged as a CA.
    pub fn new() -> Self {
        let key = KeyPair::generate_for(&PKCS_ECDSA_P521_SHA512).unwrap();
        let mut parameters = CertificateParams::new(["localhost".to_owned()]).unwrap();
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Self { certificate: parameters.self_signed(&key).unwrap(), key }
    }
}

/// A provider process that has printed its handshake.
pub struct ProviderProcess {
    pub process: Running,
    pub handshake: Vec<String>,
    pub cli: ClientCertificate,
    pub socket_folder: TempDir,
}

impl ProviderProcess {
    pub fn new(env: &[(&str, &str)]) -> Self {
        let (cli, socket_folder) = (ClientCertificate::new(), TempDir::new().unwrap());
        let mut command = Command::new(BINARY);
        command.env_clear().env("TF_PLUGIN_MAGIC_COOKIE", COOKIE).env("PLUGIN_PROTOCOL_VERSIONS", "6,5");
        command.env("PLUGIN_CLIENT_CERT", cli.certificate.pem());
        command.env("PLUGIN_UNIX_SOCKET_DIR", socket_folder.path()).envs(env.iter().copied());
        let mut process = Running::start(command);
        let line = process.wait_until(|output| output.stdout.ends_with('\n')).stdout;
        Self {
            process,
            handshake: line.trim_end().split('|').map(str::to_owned).collect(),
            cli,
            socket_folder,
        }
    }

    pub fn socket(&self) -> &Path {
        self.handshake[3].as_ref()
    }

    /// Calls a method with the certificate of the CLI that started the provider, and returns the encoded reply.
    pub async fn call(&self, method: &str) -> String {
        self.call_as(Some(&self.cli), method).await.unwrap()
    }

    pub async fn call_as(
        &self,
        caller: Option<&ClientCertificate>,
        method: &str,
    ) -> Result<String, Box<dyn Error>> {
        let socket = UnixStream::connect(self.socket()).await.unwrap();
        let stream = self.tls(caller).connect("localhost".try_into().unwrap(), socket).await?;
        assert_eq!(stream.get_ref().1.alpn_protocol(), Some(&b"h2"[..]));
        let (mut sender, connection) =
            hyper::client::conn::http2::handshake(TokioExecutor::new(), TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        let request =
            Request::post(format!("https://localhost/{method}")).header("content-type", "application/grpc");
        let reply = sender.send_request(request.body(Full::new(Bytes::from(EMPTY_MESSAGE)))?).await?;
        let reply = reply.into_body().collect().await?;
        assert_eq!(reply.trailers().unwrap()["grpc-status"], "0");
        Ok(String::from_utf8_lossy(&reply.to_bytes()).into_owned())
    }

    /// Trusts only the certificate in the handshake.
    fn tls(&self, caller: Option<&ClientCertificate>) -> TlsConnector {
        let mut roots = RootCertStore::empty();
        roots.add(STANDARD_NO_PAD.decode(&self.handshake[5]).unwrap().into()).unwrap();
        let builder = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into());
        let builder = builder.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots);
        let mut config = match caller {
            Some(ClientCertificate { certificate, key }) => {
                let key = PrivatePkcs8KeyDer::from(key.serialize_der());
                builder.with_client_auth_cert(vec![certificate.der().clone()], key.into()).unwrap()
            }
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = vec![b"h2".to_vec()];
        Arc::new(config).into()
    }
}
