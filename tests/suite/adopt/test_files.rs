//! `terraform test` reaches no account that it did not reach before the switch.

use super::estate::REQUIRES_AWS;
use super::project::{KEY, Project, WEST, local};
use crate::rig::Cli;

const RUN: &str = "run \"creates\" {}\n";
const MOCK: &str = "mock_provider \"aws\" {}\n";
const MENDED: &str = "mock_provider \"hardened\" {}";

both_clis! {
    fn a_test_that_replaces_only_hashicorp_aws_stops_and_says_what_to_add(cli: Cli) {
        let project = Project::with_fake_aws_provider(cli);
        let lookup = "data \"aws_secretsmanager_random_password\" \"p\" {}\n";
        project.config(&(local("m", "./m") + lookup + WEST));
        project.write("m/main.tf", KEY);
        project.get_adopt_init();

        let redirected = "provider \"aws\" { region = \"eu-west-1\" }\n";
        let mapped = format!(
            "mock_provider \"aws\" {{ alias = \"fake\" }}\nmock_provider \"hardened\" {{ alias = \"fake\" }}\n{}",
            RUN.replace("{}", "{\nproviders = { aws = aws.fake }\n}")
        );
        let json = r#"{"mock_provider": {"aws": {}}, "run": {"creates": {}}}"#;
        for (file, text, command, advice) in [
            ("tests/a.tftest.hcl", &*format!("{MOCK}{RUN}"), "test", MENDED),
            ("a.tftest.hcl", &format!("{redirected}{RUN}"), "test", "starts with `provider \"hardened\" {`"),
            ("unit/a.tftest.hcl", &mapped, "test -test-directory=unit", "add `hardened = hardened.fake`"),
            ("a.tftest.json", json, "test", MENDED),
        ] {
            project.write(file, text);
            project.tf(command).assert_error(advice).assert_says(file);
            project.remove(file);
        }
        assert!(project.aws.calls().is_empty());

        project.write("tests/a.tftest.hcl", &format!("{MOCK}{RUN}"));
        project.adopt(&[]).expect_success().assert_says(&format!("tests/a.tftest.hcl:1: add the line `{MENDED}`"));
        project.tf("plan").expect_success();
        project.aws.take_calls();
        project.write("tests/a.tftest.hcl", &format!("{MOCK}{MENDED}\n{RUN}"));
        project.tf("test").expect_success();
        assert!(project.aws.calls().is_empty());
    }

    fn a_modules_own_tests_are_stopped_and_fixed_the_same_way(cli: Cli) {
        let project = Project::with_fake_aws_provider(cli);
        project.config(&local("m", "./m"));
        project.write("m/main.tf", &format!("{REQUIRES_AWS}{KEY}"));
        project.write("m/tests/a.tftest.hcl", &format!("{MOCK}{RUN}"));
        project.adopt(&[]).expect_success().assert_says("m/tests/a.tftest.hcl:1");
        project.tf("-chdir=m init").expect_success();
        project.tf("-chdir=m test").assert_error(MENDED);

        project.write("m/tests/a.tftest.hcl", &format!("{MOCK}{MENDED}\n{RUN}"));
        project.tf("-chdir=m test").expect_success();
        assert!(project.aws.calls().is_empty());
    }
}
