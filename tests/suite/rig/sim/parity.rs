//! The model against the real thing: the same story must give the same writes and the same state.

use aws_standin::{Aws, Fault, When};
use serde_json::{Value as Json, json};

use crate::rig::{Cli, Sim, Workspace};

const KEY: &str = "hardened_kms_key.k";
const ALIAS: &str = "hardened_kms_alias.a";

struct Pair {
    sim: Sim,
    ws: Workspace,
}

impl Pair {
    fn configure(&mut self, key: Json, alias_name: &str) {
        let alias = json!({"name": alias_name, "target_key_id": "${hardened_kms_key.k.id}"});
        let blocks =
            json!({"resource": {"hardened_kms_key": {"k": key}, "hardened_kms_alias": {"a": alias}}});
        self.ws.write("main.tf.json", &blocks.to_string());
        self.sim.set(KEY, key).set(ALIAS, alias);
    }

    fn refuse_next(&self, operation: &str) {
        for aws in [&self.sim.aws, &self.ws.aws] {
            aws.inject(When::next(operation), Fault::error("UnsupportedOperationException", "refused"));
        }
    }

    /// Gives the writes that both made.
    async fn apply(&mut self, succeeds: bool) -> Vec<String> {
        let (report, output) = (self.sim.apply().await, self.ws.apply());
        assert_eq!([report.errors.is_empty(), output.succeeded()], [succeeds; 2], "{report}\n{output}");
        assert_eq!(self.sim.is_tainted(KEY), self.ws.is_tainted(KEY));
        for name in ["description", "enable_key_rotation", "is_enabled"] {
            assert_eq!(self.sim.state(KEY)[name], self.ws.state(KEY)[name], "{name}");
        }
        self.writes()
    }

    fn writes(&self) -> Vec<String> {
        let [modelled, real] = [&self.sim.aws, &self.ws.aws].map(|aws: &Aws| {
            let mut writes = Vec::from_iter(aws.writes().into_iter().map(|call| call.operation));
            // A create untags alongside its other writes, in no fixed order.
            writes.retain(|operation| operation != "UntagResource");
            aws.take_calls();
            writes
        });
        assert_eq!(modelled, real);
        real
    }
}

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn story(mut pair: Pair) {
    pair.configure(json!({"enable_key_rotation": true}), "alias/one");
    pair.refuse_next("EnableKeyRotation");
    assert_eq!(pair.apply(false).await, ["CreateKey", "EnableKeyRotation"]);
    assert!(pair.sim.is_tainted(KEY) && !pair.sim.has(ALIAS));
    assert_eq!(
        pair.apply(true).await,
        ["ScheduleKeyDeletion", "CreateKey", "EnableKeyRotation", "CreateAlias"]
    );
    assert!(pair.apply(true).await.is_empty());

    pair.configure(json!({"enable_key_rotation": true, "description": "new"}), "alias/two");
    pair.refuse_next("UpdateKeyDescription");
    assert_eq!(pair.apply(false).await, ["DeleteAlias", "UpdateKeyDescription"]);
    assert_eq!(pair.apply(true).await, ["UpdateKeyDescription", "CreateAlias"]);

    pair.sim.replace(KEY).await.ok();
    pair.ws.run(&["apply", "-auto-approve", "-replace", KEY]).ok();
    assert!(pair.writes().contains(&"UpdateAlias".to_owned()));

    pair.sim.destroy().await.ok();
    pair.ws.destroy().ok();
    assert_eq!(pair.writes(), ["DeleteAlias", "ScheduleKeyDeletion"]);
}

both_clis! {
    fn the_model_matches_the_cli(cli: Cli) {
        story(Pair { sim: Sim::new(), ws: Workspace::new(cli) });
    }
}
