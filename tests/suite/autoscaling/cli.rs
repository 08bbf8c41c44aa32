//! Reading a group under the real CLIs.

use aws_sdk_autoscaling::config::{BehaviorVersion, Credentials, Region};
use aws_sdk_autoscaling::{Client, Config};
use aws_standin::REGION;
use serde_json::json;

use super::{instance, web};
use crate::rig::{Cli, Workspace};

const DATA: &str = "data.hardened_autoscaling_instances.web";

#[tokio::main(flavor = "current_thread")]
async fn create_group_on_moto(url: &str) {
    let config = Config::builder()
        .behavior_version(BehaviorVersion::latest())
        .http_client(aws_smithy_http_client::Builder::new().build_http())
        .credentials_provider(Credentials::new("AKIDTEST", "secret", None, None, "test"))
        .region(Region::new(REGION))
        .endpoint_url(url);
    let client = Client::from_conf(config.build());
    let launch = client.create_launch_configuration().launch_configuration_name("web");
    launch.image_id("ami-12c6146b").instance_type("t3.micro").send().await.unwrap();
    let group =
        client.create_auto_scaling_group().auto_scaling_group_name("web").launch_configuration_name("web");
    group.availability_zones("us-east-1a").min_size(3).max_size(3).desired_capacity(3).send().await.unwrap();
}

both_clis! {
    fn the_headline_example_gives_each_instances_addresses(cli: Cli) {
        let ws = Workspace::new(cli);
        ws.aws.add_group(web([
            instance("i-2").private_ip("10.0.0.2"),
            instance("i-1").private_ip("10.0.0.1").public_ip("203.0.113.1"),
        ]));
        ws.example("autoscaling-instances");
        ws.apply().expect_success().assert_no_warnings();
        assert_eq!(ws.output("hosts"), json!(["203.0.113.1", "10.0.0.2"]));
        assert_eq!(ws.output("addresses")["i-2"], json!({"private_ip": "10.0.0.2", "public_ip": null}));
        ws.aws.shuffle_answers();
        ws.plan().assert_empty();
    }

    fn a_group_on_moto_is_read(cli: Cli) {
        let ws = Workspace::on_moto(cli);
        create_group_on_moto(ws.url());
        ws.config(r#"data "hardened_autoscaling_instances" "web" { autoscaling_group_name = "web" }"#);
        ws.apply().expect_success().assert_no_warnings();
        let found = ws.state(DATA);
        assert_eq!(found["instances"].as_array().unwrap().len(), 3);
        for listed in found["instances"].as_array().unwrap() {
            listed["private_ip"].as_str().unwrap().parse::<std::net::Ipv4Addr>().unwrap();
            assert!(listed["host"].is_string());
            assert_eq!(listed["instance_type"], "t3.micro");
        }

        ws.example("data-sources/autoscaling_instances");
        ws.apply().expect_success();
        assert_eq!(ws.output("hosts"), found["private_ips"]);
    }

    fn a_wait_logs_its_progress_and_ctrl_c_ends_it(cli: Cli) {
        let mut ws = Workspace::new(cli);
        ws.aws.add_group(web([instance("i-1").lifecycle("Pending")]));
        ws.config(
            r#"data "hardened_autoscaling_instances" "web" {
                 autoscaling_group_name = "web"
                 wait_for_count         = 1
                 on_timeout             = "warn"
                 timeouts { read = "1h" }
               }"#,
        );
        let mut plan = ws.env("TF_LOG_PROVIDER", "info").spawn(&["plan"]);
        plan.wait_until(|output| output.says("is not ready (1 Pending: i-1)"));
        plan.interrupt();
        plan.wait().assert_error("Interrupted").assert_no_warnings();
    }
}
