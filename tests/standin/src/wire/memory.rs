//! The stand-in as an HTTP client for the Rust SDK, with no socket in between.

use std::io::{self, ErrorKind};
use std::time::Duration;

use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpClient, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_types::body::SdkBody;
use tokio::task::yield_now;

use super::Outcome;
use crate::Aws;

impl Aws {
    /// A client that answers every request itself, whatever its URL. It works under tokio's paused clock.
    pub fn http_client(&self) -> SharedHttpClient {
        let aws = self.clone();
        http_client_fn(move |settings, _| {
            SharedHttpConnector::new(Connector { aws: aws.clone(), read_timeout: settings.read_timeout() })
        })
    }
}

#[derive(Debug)]
struct Connector {
    aws: Aws,
    read_timeout: Option<Duration>,
}

impl HttpConnector for Connector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let (answer, read_timeout) = (send(self.aws.clone(), request), self.read_timeout);
        HttpConnectorFuture::new(async move {
            let Some(limit) = read_timeout else { return answer.await };
            tokio::time::timeout(limit, answer)
                .await
                .map_err(|elapsed| ConnectorError::timeout(elapsed.into()))?
        })
    }
}

async fn send(aws: Aws, request: HttpRequest) -> Result<HttpResponse, ConnectorError> {
    let request = request.try_into_http1x().map_err(|error| ConnectorError::user(error.into()))?;
    // As on a network, other tasks run while the request and the reply travel.
    yield_now().await;
    let outcome = aws.exchange(request.headers(), request.body().bytes().unwrap_or_default()).await;
    yield_now().await;
    let broken = |kind: ErrorKind| Err(ConnectorError::io(io::Error::from(kind).into()));
    match outcome {
        Outcome::Answered(response) => response
            .map(SdkBody::from)
            .try_into()
            .map_err(|error| ConnectorError::other(Box::new(error), None)),
        Outcome::Refused => broken(ErrorKind::ConnectionRefused),
        Outcome::Dropped => broken(ErrorKind::ConnectionReset),
    }
}
