//! The data sources, the ephemeral resource and the list.

use super::*;

const BY_PATH: &str = "hardened_ssm_parameters_by_path";

#[tokio::test(start_paused = true)]
async fn a_parameter_is_read_by_name_arn_version_or_label() {
    let sim = Sim::new();
    let arn = sim.aws.add_parameter(NAME, "SecureString", "first");
    sim.aws.ssm("LabelParameterVersion", json!({"Name": NAME, "Labels": ["old"]})).unwrap();
    sim.aws.rotate_parameter(NAME, "second");
    sim.aws.add_public_parameter("/aws/service/image", "ami-0123");
    sim.aws.secrets("CreateSecret", json!({"Name": "db", "SecretString": "secret"})).unwrap();
    let far = sim.aws.in_region("eu-west-1").add_parameter(NAME, "String", "far");
    let stranger = sim.aws.in_account("444455556666");
    let shared = stranger.add_parameter(NAME, "String", "shared");
    stranger.share_parameter(NAME);
    for (name, value) in [
        (NAME, "second"),
        ("/app/db:1", "first"),
        (&format!("{arn}:old"), "first"),
        ("/aws/service/image", "ami-0123"),
        ("/aws/reference/secretsmanager/db", "secret"),
        (&far, "far"),
        (&shared, "shared"),
    ] {
        let found = sim.read(TYPE, json!({"name": name})).await.value();
        assert_eq!((&found["name"], &found["value"]), (&json!(name), &json!(value)));
        assert_eq!(sim.open(TYPE, json!({"arn": name})).await.value()["value"], value);
    }
    let encrypted = sim.read(TYPE, json!({"name": NAME, "with_decryption": false})).await.value();
    assert!(encrypted["value"] != "second" && encrypted["insecure_value"] == "");
    sim.read(TYPE, json!({"name": "/app/db:9"}))
        .await
        .assert_error("There is no parameter \"/app/db:9\" in us-east-1");
    sim.read(TYPE, json!({"name": far, "region": "us-east-1"})).await.assert_error("Its ARN is in eu-west-1");
}

#[tokio::test(start_paused = true)]
async fn a_value_that_terraform_would_normalise_is_null() {
    let sim = Sim::new();
    sim.aws.add_parameter(NAME, "String", "e\u{301}");
    let [data, opened] =
        [sim.read(TYPE, json!({"name": NAME})).await, sim.open(TYPE, json!({"arn": NAME})).await];
    for found in [data.value(), opened.value()] {
        assert_eq!(
            json!([found["value"], found["insecure_value"], found["value_base64"]]),
            json!([null, null, "ZcyB"])
        );
    }
    let all = sim.read(BY_PATH, json!({"path": "/app"})).await.value();
    assert_eq!(json!([all["values"], all["values_base64"]]), json!([[null], ["ZcyB"]]));
}

#[tokio::test(start_paused = true)]
async fn a_path_and_the_list_cross_pages() {
    let sim = Sim::new();
    for name in ["/app/a", "/app/b", "/app/c", "/app/deep/d", "/apple"] {
        sim.aws.add_parameter(name, "SecureString", name);
    }
    sim.aws.page_size(2);
    sim.aws.short_pages();
    let listed = sim.list_with(TYPE, json!({}), true, 100).await.value();
    assert_eq!((listed.as_array().unwrap().len(), decryptions(&sim.aws)), (5, 0));
    let found = sim.read(BY_PATH, json!({"path": "/app/"})).await.value();
    assert_eq!([&found["names"], &found["values"]], [&json!(["/app/a", "/app/b", "/app/c"]); 2]);
    assert_eq!(
        sim.read(BY_PATH, json!({"path": "/app", "recursive": true})).await.value()["names"][3],
        "/app/deep/d"
    );
    sim.read(BY_PATH, json!({"path": "app"})).await.assert_error_at("path", "Write \"/app\"");
}

#[tokio::test(start_paused = true)]
async fn a_read_of_what_this_apply_wrote_gets_the_new_value() {
    let (one, all) = ("data.hardened_ssm_parameter.db", "data.hardened_ssm_parameters_by_path.app");
    let mut sim = configured(json!({"tier": "Advanced"}));
    sim.set(one, json!({"name": NAME, "depends_on": [PARAMETER]}));
    sim.set(all, json!({"path": "/app", "depends_on": [PARAMETER]}));
    sim.aws.flicker(seconds(20));
    // A create, an update and a replacement.
    for (value, tier) in [("a", "Advanced"), ("b", "Advanced"), ("c", "Standard")] {
        let copy = format!("${{{one}.value}} ${{{all}.values[0]}}");
        sim.set("hardened_ssm_parameter.copy", json!({"name": "/copy", "type": "String", "value": copy}));
        sim.patch(PARAMETER, json!({"value": value, "tier": tier})).apply().await.expect_success();
        assert_eq!(sim.aws.live_parameter("/copy").unwrap(), format!("{value} {value}"));
        tokio::time::sleep(seconds(20)).await;
    }
}
