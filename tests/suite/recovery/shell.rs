//! Runs AWS CLI commands from a message or from the guide against the stand-in, to show that they work as printed.

use aws_standin::Aws;
use serde_json::{Value as Json, json};

/// Runs the one command in `text` that has a line to itself and starts with `aws <start>`.
#[track_caller]
pub fn run_printed_command(aws: &Aws, text: &str, start: &str) -> Json {
    let lines = text.lines().map(str::trim).filter(|line| line.starts_with(&format!("aws {start} ")));
    let mut lines = Vec::from_iter(lines);
    lines.dedup();
    let [line] = lines[..] else { panic!("expected one line that starts with `aws {start}` in:\n{text}") };
    run(aws, &shlex::split(line).unwrap())
}

/// Translates an AWS CLI command into its API call and makes it. There is no default region, so it must name one.
#[track_caller]
pub fn run(aws: &Aws, words: &[String]) -> Json {
    let [_, service, operation, options @ ..] = words else { panic!("{words:?} is no call") };
    let (mut input, mut options) = (json!({}), options.iter().peekable());
    while let Some(option) = options.next() {
        let name = option.strip_prefix("--").unwrap_or_else(|| panic!("stray {option:?} in {words:?}"));
        let (name, value) = match name.split_once('=') {
            Some((name, value)) => (name, value.into()),
            None => {
                (name, options.next_if(|next| !next.starts_with('-')).map_or(true.into(), |it| json!(it)))
            }
        };
        input[camel_case(name)] = if name == "tag-keys" { json!([value]) } else { value };
    }
    let region = input["Region"].take();
    let aws = aws.in_region(region.as_str().unwrap_or_else(|| panic!("{words:?} names no region")));
    let reply = match service.as_str() {
        "kms" => aws.kms(&camel_case(operation), input),
        "secretsmanager" => aws.secrets(&camel_case(operation), input),
        _ => panic!("the stand-in has no {service}"),
    };
    reply.unwrap_or_else(|error| panic!("{words:?} failed: {error:?}"))
}

fn camel_case(name: &str) -> String {
    name.split('-').map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}
