//! Checks, for every type with a policy, principals that AWS shows as unique ids and statements that allow more
//! than they seem to.

use super::*;

const WITH_POLICIES: [&str; 5] = [KEY, REPLICA_KEY, KEY_POLICY, SECRET, SECRET_POLICY];

fn allowing(address: &str, principal: &str) -> Json {
    let action = if address.contains("_kms_") { "kms:*" } else { "secretsmanager:*" };
    json!({"policy": policy(&[statement("Allow", ROOT, action), statement("Allow", principal, action)])})
}

#[tokio::test(start_paused = true)]
async fn a_new_role_that_reads_back_as_its_id_is_waited_for() {
    for address in WITH_POLICIES {
        let mut sim = configured(address);
        for role in [APP, &format!("{APP}2")] {
            sim.aws.show_principal_as_id_for(role, seconds(20));
            converge_without_warnings(sim.patch(address, allowing(address, role))).await;
        }
    }
    let mut sim = configured(GRANT);
    sim.aws.show_principal_as_id_for(APP, seconds(20));
    converge_without_warnings(&mut sim).await;
}

#[tokio::test(start_paused = true)]
async fn a_principal_may_be_named_by_its_id_whichever_form_aws_shows() {
    for (address, shows_id) in WITH_POLICIES.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let mut sim = configured(address);
        let id = sim.aws.principal_id(APP);
        if shows_id {
            sim.aws.show_principal_as_id_for(APP, seconds(86_400));
        }
        sim.patch(address, allowing(address, &id));
        sim.apply()
            .await
            .expect_success()
            .assert_warning("named by its unique id")
            .assert_never_says("Could not confirm");
        sim.plan().await.assert_empty();
        let mut edited = allowing(address, &id);
        edited["policy"]["Statement"][0]["Sid"] = "Admin".into();
        sim.patch(address, edited)
            .plan()
            .await
            .expect_success()
            .assert_never_says("in the policy was deleted");
    }
}

#[tokio::test(start_paused = true)]
async fn a_wildcard_principal_warns_unless_a_condition_limits_the_callers() {
    for address in WITH_POLICIES {
        let (mut sim, mut open) = (configured(address), allowing(address, "*"));
        let via = json!({"StringEquals": {"kms:ViaService": "s3.us-east-1.amazonaws.com"}});
        open["policy"]["Statement"][1]["Condition"] = via;
        sim.patch(address, open.clone()).plan().await.assert_warning_at("policy", "allows everyone");
        open["policy"]["Statement"][1]["Condition"]["StringEquals"]["aws:PrincipalOrgID"] = "o-1".into();
        sim.patch(address, open).plan().await.expect_success().assert_no_warnings();
    }
}
