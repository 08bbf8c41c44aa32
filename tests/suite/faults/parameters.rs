//! The parameters that faults are tried on, and what AWS holds of them.

use aws_standin::Aws;
use serde_json::json;

use super::inventory::{Object, text};
use super::subject::{Subject, subject};

const TYPE: &str = "hardened_ssm_parameter";

pub fn subjects() -> Vec<Subject> {
    vec![
        subject(TYPE, "plain", json!({"name": "/new", "type": "String", "value": "one"}), &["value one"])
            .then(json!({"value": "two"}), &["value two", "version one"]),
        subject(
            TYPE,
            "write-only, with every setting",
            json!({"name": "/new/db", "type": "SecureString", "value_wo": "one", "value_wo_version": 1, "key_id": "$KEY",
                   "description": "old", "allowed_pattern": "[a-z]+", "tags": {"a": "1", "b": "1"}}),
            &["value one", "description old", "own key", "tag a=1"],
        )
        .then(
            json!({"value_wo": "two", "value_wo_version": 2, "description": "new", "tier": "Advanced", "tags": {"a": "2"}}),
            &["value two", "description new", "tier Advanced", "tag a=2"],
        ),
        subject(
            TYPE,
            "rotated",
            json!({"name": "/new/db", "type": "SecureString", "value": "one", "key_id": "$KEY"}),
            &["value one"],
        )
        .meanwhile(|aws| _ = aws.rotate_parameter("/new/db", "theirs"))
        .then(json!({"description": "new"}), &["value theirs", "description new"]),
        subject(
            TYPE,
            "generated",
            json!({"name": "/new/db", "type": "SecureString", "generate": {"version": 1}}),
            &["value (32 characters)"],
        )
        .then(json!({"generate": {"version": 2, "length": 40}}), &["value (40 characters)", "version (32 characters)"]),
    ]
}

pub fn inventory(aws: &Aws) -> Vec<Object> {
    let all = aws.ssm("DescribeParameters", json!({"MaxResults": 50})).unwrap();
    let object = |live: &serde_json::Value| {
        let name = text(&live["Name"]);
        // A generated password is random.
        let shown = |value: &String| {
            if value.len() < 32 { value.clone() } else { format!("({} characters)", value.len()) }
        };
        let mut values = Vec::from_iter(aws.parameter_values(&name).iter().map(shown));
        // Writing the live value again loses nothing. Nor does a second password, after an apply that never learned
        // what became of the first.
        values.dedup();
        let mut facts = Vec::from_iter(values.iter().map(|value| format!("version {value}")));
        facts.extend(values.last().map(|value| format!("value {value}")));
        facts.extend(
            ["Name", "Type", "Description", "Tier"]
                .map(|it| format!("{} {}", it.to_lowercase(), text(&live[it]))),
        );
        facts.extend(text(&live["KeyId"]).starts_with("arn:").then(|| "own key".to_owned()));
        let tags =
            aws.ssm("ListTagsForResource", json!({"ResourceType": "Parameter", "ResourceId": name})).unwrap();
        let tags = tags["TagList"].as_array().unwrap().iter();
        facts.extend(tags.map(|tag| format!("tag {}={}", text(&tag["Key"]), text(&tag["Value"]))));
        Object { ty: TYPE, id: name, facts }
    };
    all["Parameters"].as_array().unwrap().iter().map(object).collect()
}
