//! The stand-in as a program, for the demo and the benchmarks.
//!
//! Prints its URL as the first line and serves until stdin closes, so it never outlives its parent.
//! The crate's docs list the control routes under `/_standin/`.

use std::io;

fn main() -> io::Result<()> {
    let server = aws_standin::Aws::new().serve();
    println!("{}", server.url());
    io::copy(&mut io::stdin(), &mut io::sink()).map(drop)
}
