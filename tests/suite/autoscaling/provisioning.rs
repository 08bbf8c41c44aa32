//! The guide's patterns, with a real `file` provisioner and an SSH server on loopback.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use aws_standin::When;
use serde_json::{Value as Json, json};

use super::{instance, seconds, web};
use crate::rig::{Cli, Running, Workspace, repository, tool};

/// The stand-in gives these to the first four instances that it launches.
const ADDRESSES: [&str; 4] = ["127.0.0.2", "127.0.0.3", "127.0.0.4", "127.0.0.5"];
const BASTION: &str = "127.0.0.254";

/// `terraform_data.group` stands for the `aws_autoscaling_group`, and a new `max_size` is a change to it.
const GROUP_CONFIG: &str = r#"
    variable "group_name" { default = "web" }
    variable "instance_count" { default = 3 }
    variable "bastion_host" { default = "127.0.0.254" }
    variable "ssh_key_file" { default = "disks/key" }
    resource "terraform_data" "group" {
      input = { name = var.group_name, max_size = 5 }
    }
"#;
const PROVISIONER: &str = r#"resource "terraform_data" "configure""#;
const GROUP_NAME: &str = "terraform_data.group.input.name";

struct Fixture {
    ws: Workspace,
    _ssh_server: Running,
}

impl Fixture {
    /// Configures the guide's example that contains `fragment`.
    fn new(cli: Cli, fragment: &str) -> Self {
        let ws = Workspace::new(cli);
        fs::create_dir(ws.path("disks")).unwrap();
        let mut command = ws.command(tool("python"));
        command
            .arg(repository("tests/suite/autoscaling/ssh_server.py"))
            .args(["disks", BASTION])
            .args(ADDRESSES);
        let mut ssh_server = Running::start(command);
        let port = ssh_server.wait_until(|output| output.stdout.ends_with('\n')).stdout;

        let guide = fs::read_to_string(repository("docs/guides/autoscaling-instances.md")).unwrap();
        let examples = || guide.split("```").filter_map(|block| block.strip_prefix("terraform\n"));
        let find = |fragment| examples().find(|example| example.contains(fragment)).unwrap();
        // A later example shows only the block that differs from those of an earlier one.
        let parts = |fragment| find(fragment).split_at(find(fragment).find(PROVISIONER).unwrap());
        let example = match fragment {
            "timestamp()" => [find(fragment), parts("count.index").1].concat(),
            "start-session" => [parts("for_each").0, find(fragment)].concat(),
            _ => find(fragment).to_owned(),
        };
        let connection = format!("connection {{\n timeout = \"30s\"\n port = {port}");
        let example = example.replace("aws_autoscaling_group.web.name", GROUP_NAME);
        ws.config(&example.replace("connection {", &connection));
        ws.write("group.tf", GROUP_CONFIG);
        Self { ws, _ssh_server: ssh_server }
    }

    /// Like [`Fixture::new`], and then applies it to a group of three instances.
    fn provisioned(cli: Cli, fragment: &str) -> Self {
        let fixture = Self::new(cli, fragment);
        fixture.ws.aws.add_group(web(["i-1", "i-2", "i-3"].map(instance)));
        fixture.apply_and_expect(all_three());
        fixture
    }

    /// Applies, and expects exactly these files to have been delivered, by address.
    #[track_caller]
    fn apply_and_expect(&self, expected: Json) {
        self.ws.apply().expect_success();
        self.expect_files(expected);
    }

    #[track_caller]
    fn expect_files(&self, expected: Json) {
        let take = |address| {
            let path = self.ws.path(format!("disks/{address}/tmp/app.conf"));
            let content = fs::read_to_string(&path).ok()?;
            fs::remove_file(path).unwrap();
            Some((address, content))
        };
        assert_eq!(json!(ADDRESSES.into_iter().filter_map(take).collect::<BTreeMap<_, _>>()), expected);
    }

    fn change_the_group(&self) {
        self.ws.edit("group.tf", "max_size = 5", "max_size = 6");
    }
}

fn all_three() -> Json {
    json!({"127.0.0.2": "instance = i-1", "127.0.0.3": "instance = i-2", "127.0.0.4": "instance = i-3"})
}

both_clis! {
    fn for_each_provisions_only_the_instance_that_replaces_another(cli: Cli) {
        let fixture = Fixture::provisioned(cli, "for_each");
        fixture.ws.aws.terminate_instance("i-2");
        fixture.ws.aws.add_instance("web", instance("i-0"));
        fixture.apply_and_expect(json!({"127.0.0.5": "instance = i-0"}));
        fixture.ws.plan().assert_empty();
    }

    fn for_each_survives_a_pending_change_unless_it_refers_to_the_group(cli: Cli) {
        let fixture = Fixture::provisioned(cli, "for_each");
        fixture.change_the_group();
        fixture.ws.edit("main.tf", "var.group_name", GROUP_NAME);
        fixture.ws.plan().assert_error("Invalid for_each argument");
        fixture.ws.edit("main.tf", GROUP_NAME, "var.group_name");
        fixture.apply_and_expect(json!({}));
    }

    fn private_instances_are_provisioned_through_a_bastion(cli: Cli) {
        let fixture = Fixture::new(cli, "for_each");
        fixture.ws.edit("main.tf", "connection {", "connection {\n bastion_host = var.bastion_host");
        fixture.ws.edit("main.tf", "on_timeout", "host_address = \"private\"\n on_timeout");
        fixture.ws.aws.add_group(web([instance("i-1").public(), instance("i-2"), instance("i-3")]));
        fixture.apply_and_expect(all_three());
        assert!(ADDRESSES[..3].iter().all(|address| fixture.ws.path(format!("disks/{address}/forwarded")).exists()));
    }

    fn a_saved_plan_provisions_the_instances_that_exist_at_apply(cli: Cli) {
        let fixture = Fixture::provisioned(cli, "timestamp()");
        fixture.ws.run(&["plan", "-out=plan.bin"]).expect_success().assert_says("will be read during apply");
        fixture.ws.aws.start_instance_refresh("web");
        fixture.ws.aws.before_reply(When::next("DescribeInstanceRefreshes"), |aws| {
            aws.terminate_instance("i-2");
            aws.add_instance("web", instance("i-4"));
            aws.set_instance_refresh("web", "Successful", None);
        });
        fixture.ws.run(&["apply", "plan.bin"]).expect_success();
        fixture.expect_files(json!({
            "127.0.0.2": "instance = i-1", "127.0.0.4": "instance = i-3", "127.0.0.5": "instance = i-4",
        }));
    }

    fn on_timeout_warn_lets_an_unhealthy_group_be_destroyed(cli: Cli) {
        let fixture = Fixture::provisioned(cli, "for_each");
        fixture.ws.aws.terminate_instance("i-2");
        fixture.ws.edit("main.tf", r#""warn""#, "\"error\"\n timeouts { read = \"1s\" }");
        fixture.ws.destroy().assert_error("ready instances fill 2 of the desired capacity of 3");
        fixture.ws.edit("main.tf", r#""error""#, r#""warn""#);
        fixture.ws.destroy().expect_success();
        assert_eq!(fixture.ws.state_json()["resources"], json!([]));
    }

    fn count_provisions_a_group_made_in_the_same_apply_and_again_when_it_changes(cli: Cli) {
        let fixture = Fixture::new(cli, "count.index");
        fixture.ws.plan().expect_success().assert_says("will be read during apply");
        assert_eq!(fixture.ws.aws.count("*"), 0);

        fixture.ws.aws.before(When::next("DescribeAutoScalingGroups"), |aws| {
            aws.add_group(web([]).desired(3));
            aws.after(seconds(1), |aws| drop(aws.add_group(web(["i-1", "i-2", "i-3"].map(instance)))));
        });
        fixture.apply_and_expect(all_three());
        fixture.ws.plan().assert_empty();
        fixture.change_the_group();
        fixture.apply_and_expect(all_three());

        fixture.ws.aws.terminate_instance("i-2");
        fixture.ws.run(&["destroy", "-auto-approve", "-var=instance_count=2"]).expect_success();
    }
}

/// Session Manager is not available in tests, so a script replaces `ssh` and logs its arguments and input.
#[test]
fn the_session_manager_example_gives_ssh_each_instances_id() {
    let mut fixture = Fixture::new(Cli::Terraform, "start-session");
    let ws = &mut fixture.ws;
    ws.write("bin/ssh", "#!/bin/sh\nline=$(printf '%s|' \"$@\"; cat)\necho \"$line\" >>ssh.log\n");
    fs::set_permissions(ws.path("bin/ssh"), fs::Permissions::from_mode(0o755)).unwrap();
    ws.env("PATH", format!("{}:/usr/bin:/bin", ws.path("bin").display()));
    ws.aws.add_group(web(["i-1", "i-2"].map(instance)));
    ws.apply().expect_success();
    let log = ws.read("ssh.log");
    assert_eq!(log.matches("|ProxyCommand=aws ssm start-session --region us-east-1 --target %h ").count(), 2);
    for id in ["i-1", "i-2"] {
        assert!(log.contains(&format!("|ec2-user@{id}|cat >/tmp/app.conf|instance = {id}\n")), "{log}");
    }
}
