//! A proxy that refuses every request. Each test uses it as `HTTPS_PROXY`, so that nothing reaches real AWS
//! even when hashicorp/aws ignores `AWS_ENDPOINT_URL`.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{LazyLock, Mutex};

static REFUSED: Mutex<Vec<String>> = Mutex::new(Vec::new());

pub fn url() -> &'static str {
    static URL: LazyLock<String> = LazyLock::new(|| {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                let lines = BufReader::new(&client).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                REFUSED.lock().unwrap().extend(head.into_iter().next());
                _ = client.write_all(b"HTTP/1.1 403 Tests stay on this machine\r\ncontent-length: 0\r\n\r\n");
            }
        });
        url
    });
    &URL
}

/// Whether any test has asked it for a tunnel to `host`.
pub fn has_refused(host: &str) -> bool {
    REFUSED.lock().unwrap().iter().any(|request| request.starts_with(&format!("CONNECT {host}:")))
}
