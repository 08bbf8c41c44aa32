use serde_json::{Value, json};
use tokio::time::advance;

use super::{call, new_key, seconds, with};
use crate::Aws;

fn put(aws: &Aws, input: Value) -> Result<Value, String> {
    aws.ssm("PutParameter", input).map_err(|error| error.code)
}

fn described(aws: &Aws) -> Value {
    aws.ssm("DescribeParameters", json!({})).unwrap()["Parameters"][0].clone()
}

#[test]
fn a_leading_slash_names_the_same_parameter() {
    let aws = Aws::new();
    assert!(aws.add_parameter("/foo", "String", "a").ends_with(":parameter/foo"));
    assert_eq!(
        put(&aws, json!({"Name": "foo", "Type": "String", "Value": "b"})).unwrap_err(),
        "ParameterAlreadyExists"
    );
    assert_eq!(aws.ssm("GetParameter", json!({"Name": "/foo:1"})).unwrap()["Parameter"]["Name"], "/foo");
    assert_eq!(described(&aws)["Name"], "foo");
}

#[test]
fn names_are_refused_as_aws_refuses_them() {
    let (sixteen, long) = ("/a".repeat(16), "a".repeat(1000));
    for (name, code) in [
        ("a/b", Some("ValidationException")),
        ("/a//b", Some("ValidationException")),
        ("/a/", Some("ValidationException")),
        ("AWSome", Some("ValidationException")),
        ("/ssm/x", Some("ValidationException")),
        ("/aws/x", Some("AccessDeniedException")),
        (&long, Some("AccessDeniedException")),
        (&format!("{sixteen}/a"), Some("HierarchyLevelLimitExceededException")),
        (&sixteen, None),
        ("/app/aws", None),
    ] {
        assert_eq!(
            put(&Aws::new(), json!({"Name": name, "Type": "String", "Value": "a"})).err().as_deref(),
            code
        );
    }
}

#[test]
fn a_put_keeps_the_settings_that_it_omits() {
    let aws = Aws::new();
    let key = new_key(&aws, json!({}))["KeyId"].clone();
    let first = json!({"Name": "p", "Type": "SecureString", "Value": "a", "KeyId": key, "Description": "d",
                       "AllowedPattern": "[a-z]", "Tier": "Advanced"});
    put(&aws, first).unwrap();
    let again = json!({"Name": "p", "Value": "a", "Overwrite": true});
    assert_eq!(put(&aws, again.clone()).unwrap(), json!({"Version": 2, "Tier": "Advanced"}));
    assert_eq!((&described(&aws)["KeyId"], &described(&aws)["Description"]), (&key, &json!("d")));
    assert_eq!(put(&aws, with(&again, "Value", "ab")).unwrap_err(), "ParameterPatternMismatchException");
    assert_eq!(put(&aws, with(&again, "Tier", "Standard")).unwrap_err(), "ValidationException");
    assert_eq!(put(&aws, with(&again, "Tags", json!([]))).unwrap_err(), "ValidationException");
    aws.forgets_parameter_keys();
    put(&aws, with(&again, "AllowedPattern", "")).unwrap();
    assert_eq!(
        (&described(&aws)["KeyId"], described(&aws).get("AllowedPattern")),
        (&json!("alias/aws/ssm"), None)
    );
}

#[test]
fn a_value_is_unreadable_once_its_key_is_disabled() {
    let aws = Aws::new();
    let key = new_key(&aws, json!({}));
    put(&aws, json!({"Name": "p", "Type": "SecureString", "Value": "a", "KeyId": key["KeyId"]})).unwrap();
    assert_eq!(aws.live_parameter("p").unwrap(), "a");
    aws.kms("DisableKey", key).unwrap();
    let read = |decrypt: bool| aws.ssm("GetParameter", json!({"Name": "p", "WithDecryption": decrypt}));
    assert_ne!(read(false).unwrap()["Parameter"]["Value"], "a");
    assert_eq!((read(true).unwrap_err().code, aws.live_parameter("p")), ("InvalidKeyId".to_owned(), None));
}

#[test]
fn a_label_on_the_oldest_of_a_hundred_versions_stops_every_put() {
    let aws = Aws::new();
    aws.add_parameter("p", "String", "1");
    (2..=101).for_each(|number| _ = aws.rotate_parameter("p", &number.to_string()));
    assert_eq!(aws.parameter_values("p")[0], "2");
    aws.ssm("LabelParameterVersion", json!({"Name": "p", "ParameterVersion": 2, "Labels": ["old"]})).unwrap();
    let refused = put(&aws, json!({"Name": "p", "Value": "a", "Overwrite": true}));
    assert_eq!(refused.unwrap_err(), "ParameterMaxVersionLimitExceeded");
}

#[tokio::test(start_paused = true)]
async fn reads_lag_and_descriptions_are_throttled() {
    let aws = Aws::new();
    aws.lag(seconds(5));
    aws.enforce_quotas();
    call(&aws, "ssm:PutParameter", json!({"Name": "p", "Type": "String", "Value": "a"})).await;
    assert_eq!(
        call(&aws, "ssm:GetParameter", json!({"Name": "p"})).await,
        json!({"__type": "ParameterNotFound"})
    );
    advance(seconds(5)).await;
    for _ in 0..3 {
        assert_eq!(call(&aws, "ssm:DescribeParameters", json!({})).await["Parameters"][0]["Version"], 1);
    }
    assert_eq!(call(&aws, "ssm:DescribeParameters", json!({})).await["__type"], "ThrottlingException");
}
