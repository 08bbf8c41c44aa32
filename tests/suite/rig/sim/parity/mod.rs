//! Checks that [`Sim`](super::Sim) behaves like Terraform and OpenTofu. The same commands must produce the same
//! provider calls, with the same prior state and private data, and the same graph, AWS writes and state.

mod pair;
mod proxy;

use serde_json::json;

use self::pair::Pair;
use crate::rig::{Action, Cli, Options, PlanMode};

const KEY: &str = "hardened_kms_key.k";
const OLD_KEY: &str = "hardened_kms_key.k (deposed 1)";
const ALIAS: &str = "hardened_kms_alias.a";
const OTHER_ALIAS: &str = "hardened_kms_alias.b";
const SECRET: &str = "hardened_secretsmanager_secret.s";
const LOOKUP: &str = "data.hardened_kms_key.d";

fn replacing(address: &str) -> Options {
    Options { replace: vec![address.to_owned()], ..Options::default() }
}

fn targeting(address: &str) -> Options {
    Options { targets: vec![address.to_owned()], ..Options::default() }
}

fn with_key_and_alias(cli: Cli) -> Pair {
    let mut pair = Pair::new(cli);
    pair.sim.set(KEY, json!({"enable_key_rotation": true, "description": "first", "force_destroy": true}));
    pair.sim.set(ALIAS, json!({"name": "alias/one", "target_key_id": "${hardened_kms_key.k.id}"}));
    pair
}

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn compare_failures(mut pair: Pair) {
    pair.refuse_next("EnableKeyRotation");
    assert_eq!(pair.fail_to_apply(&Options::default()).await, ["CreateKey", "EnableKeyRotation"]);
    assert!(pair.sim.is_tainted(KEY) && !pair.sim.has(ALIAS));
    assert_eq!(pair.apply().await, ["CreateAlias", "CreateKey", "EnableKeyRotation", "ScheduleKeyDeletion"]);
    // A tainted object's own private data never reaches its delete.
    pair.assert_called("key: plan create > delete");

    pair.sim.patch(KEY, json!({"description": "second"})).patch(ALIAS, json!({"name": "alias/two"}));
    pair.refuse_next("UpdateKeyDescription");
    assert_eq!(pair.fail_to_apply(&Options::default()).await, ["DeleteAlias", "UpdateKeyDescription"]);
    assert_eq!(pair.apply().await, ["CreateAlias", "UpdateKeyDescription"]);
    // The trail has only one plan, because core drops the saved plan's private data.
    pair.assert_called("key: update > read > plan update > update");

    pair.refuse_next("ScheduleKeyDeletion");
    pair.fail_to_apply(&replacing(KEY)).await;
    assert!(pair.apply_with(&replacing(KEY)).await.contains(&"UpdateAlias".to_owned()));
    pair.assert_called("read > plan update > plan create > delete");

    let destroy = Options { mode: PlanMode::Destroy, ..Options::default() };
    assert_eq!(pair.apply_with(&destroy).await, ["DeleteAlias", "ScheduleKeyDeletion"]);
}

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn compare_deposed_objects(mut pair: Pair) {
    // The key inherits `create_before_destroy` from the alias that depends on it.
    pair.sim.create_before_destroy(ALIAS);
    pair.apply().await;
    pair.sim.patch(KEY, json!({"description": "second"}));
    pair.refuse_next("CreateKey");
    pair.fail_to_apply(&replacing(KEY)).await;
    assert!(!pair.sim.has(OLD_KEY));

    pair.refuse_next("EnableKeyRotation");
    pair.fail_to_apply(&replacing(KEY)).await;
    assert!(pair.sim.is_tainted(KEY) && pair.sim.has(OLD_KEY));
    pair.sim.patch(KEY, json!({"description": "third"})).patch(ALIAS, json!({"name": "alias/two"}));
    pair.apply().await;
    assert_eq!(pair.sim.addresses(), [ALIAS, KEY]);
    pair.assert_called("key: create > read > plan delete > delete");

    // A name that turns out to be invalid fails the plan at apply, after the old alias was deposed.
    pair.sim.set(LOOKUP, json!({"key_id": "${hardened_kms_key.k.id}"}));
    pair.sim.patch(KEY, json!({"description": "fourth"}));
    pair.sim.patch(ALIAS, json!({"name": "${data.hardened_kms_key.d.id}"}));
    pair.fail_to_apply(&replacing(ALIAS)).await;
    assert!(!pair.sim.has(ALIAS));

    pair.sim.remove(LOOKUP).patch(ALIAS, json!({"name": "alias/three"}));
    pair.apply().await;
    pair.sim.rename(ALIAS, OTHER_ALIAS).patch(OTHER_ALIAS, json!({"name": "alias/four"}));
    pair.taint(KEY);
    pair.apply().await;
}

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn compare_flags(mut pair: Pair) {
    pair.sim.set(SECRET, json!({"name": "db"}));
    assert!(!pair.apply_with(&targeting(ALIAS)).await.contains(&"CreateSecret".to_owned()));

    // The alias's target is read at apply, and turns out the same.
    pair.sim.set(LOOKUP, json!({"key_id": "${hardened_kms_key.k.id}"}));
    pair.sim.patch(KEY, json!({"description": "second"}));
    pair.sim.patch(ALIAS, json!({"target_key_id": "${data.hardened_kms_key.d.id}"}));
    let writes = pair.apply_with(&Options { skip_refresh: true, ..Options::default() }).await;
    assert_eq!(writes, ["CreateSecret", "UpdateKeyDescription"]);

    // The delete and the create of a renamed block can run in either order.
    pair.sim.remove(LOOKUP).rename(ALIAS, OTHER_ALIAS);
    pair.sim.patch(OTHER_ALIAS, json!({"name": "alias/two", "target_key_id": "${hardened_kms_key.k.id}"}));
    let plan = pair.plan(&Options::default()).await;
    assert_eq!(plan.orders().len(), 3);
    pair.apply_plan(&plan, true).await;
    pair.sim.patch(KEY, json!({"description": "third"}));
    let stale = pair.plan(&Options::default()).await;
    pair.taint(SECRET);
    assert!(pair.apply_plan(&stale, false).await.is_empty());

    pair.apply_with(&Options { mode: PlanMode::RefreshOnly, ..Options::default() }).await;
    pair.plan(&Options { mode: PlanMode::Destroy, ..targeting(KEY) })
        .await
        .assert_changes(&[(KEY, Action::Delete), (OTHER_ALIAS, Action::Delete)]);
    pair.sim.remove(KEY).remove(OTHER_ALIAS);
    pair.apply_with(&targeting(KEY)).await;
}

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn compare_imports_and_moves(mut pair: Pair) {
    const RENAMED: &str = "hardened_secretsmanager_secret.renamed";
    const SECOND: &str = "hardened_secretsmanager_secret.second";
    pair.in_both(|aws| {
        for name in ["db", "second"] {
            aws.secrets("CreateSecret", json!({"Name": name, "Description": "theirs"})).unwrap();
        }
    });
    pair.sim.set(SECOND, json!({"name": "second", "description": "theirs"}));
    pair.import(SECOND, "second").await;
    pair.sim.set(SECRET, json!({"name": "db", "description": "ours"})).import_block(SECRET, "db");
    assert_eq!(pair.apply().await, ["UpdateSecret"]);

    pair.moved(SECOND, RENAMED).await;
    pair.sim.patch(RENAMED, json!({"description": "moved"}));
    assert_eq!(pair.apply().await, ["UpdateSecret"]);
    pair.sim.remove(RENAMED);
    assert_eq!(pair.apply().await, ["DeleteSecret"]);
}

both_clis! {
    fn failures_taints_and_replacements_match_the_cli(cli: Cli) {
        compare_failures(with_key_and_alias(cli));
    }

    fn create_before_destroy_and_deposed_objects_match_the_cli(cli: Cli) {
        compare_deposed_objects(with_key_and_alias(cli));
    }

    fn targets_unknown_values_renames_and_stale_plans_match_the_cli(cli: Cli) {
        compare_flags(with_key_and_alias(cli));
    }

    fn imports_and_moves_match_the_cli(cli: Cli) {
        compare_imports_and_moves(Pair::new(cli));
    }
}
