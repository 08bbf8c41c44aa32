//! Checks `hardened_secretsmanager_promote_replica`, which turns a replica into a writable secret.

use aws_standin::{Aws, REGION};
use serde_json::json;

use super::{OTHER_REGION, PROMOTE, account};
use crate::recovery::{describe_secret, text};

#[tokio::test(start_paused = true)]
async fn promotion_works_by_name_or_arn_while_the_primarys_region_is_down_and_is_safe_to_repeat() {
    for region_in_arn in [None, Some(REGION), Some(OTHER_REGION)] {
        let sim = account();
        let there = sim.aws.in_region(OTHER_REGION);
        let id = region_in_arn
            .map_or("db".to_owned(), |it| text(&describe_secret(&sim.aws.in_region(it), "db")["ARN"]));
        let config = json!({"secret_id": id, "region": OTHER_REGION});
        sim.aws.region_down(REGION);
        let arn = describe_secret(&there, "db")["ARN"].take();
        sim.invoke(PROMOTE, config.clone()).await.expect_success().assert_warning(&format!("id = {arn}"));
        there.rotate_secret("db", "after the failover");
        sim.invoke(PROMOTE, config).await.expect_success().assert_warning("nothing was changed");
        assert_eq!(sim.aws.count("StopReplicationToReplica"), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn the_primarys_region_is_refused() {
    let sim = account();
    sim.invoke(PROMOTE, json!({"secret_id": "db", "region": REGION}))
        .await
        .assert_error("to promote: eu-west-1");
    assert_eq!(sim.aws.writes(), []);
}

#[tokio::test(start_paused = true)]
async fn a_replica_of_another_accounts_secret_is_promoted_and_its_primary_is_refused() {
    let sim = account();
    let theirs = sim.aws.in_account("444455556666");
    let link = |from: &Aws, to: &Aws, name: &str| {
        let primary = from.secrets("CreateSecret", json!({"Name": name})).unwrap()["ARN"].take();
        let input = json!({"Name": name, "CrossAccountPrimaryARN": primary});
        let replica = text(&to.secrets("CreateSecret", input).unwrap()["ARN"]);
        let input = json!({"SecretId": name, "CrossAccountReplicaARN": replica});
        from.secrets("AssociateCrossAccountReplica", input).unwrap();
        replica
    };
    link(&theirs, &sim.aws, "copy");
    sim.invoke(PROMOTE, json!({"secret_id": "copy", "region": REGION})).await.expect_success();
    assert!(describe_secret(&sim.aws, "copy")["CrossAccountPrimary"].is_null());

    let replica = link(&sim.aws, &theirs, "original");
    sim.invoke(PROMOTE, json!({"secret_id": "original", "region": REGION})).await.assert_error(&replica);
}
