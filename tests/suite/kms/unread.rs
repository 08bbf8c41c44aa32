//! Settings that the caller may not read.

use super::kinds::KINDS;
use super::*;

#[tokio::test(start_paused = true)]
async fn a_configured_setting_that_cannot_be_read_fails_the_plan() {
    let tags = KINDS.map(|kind| (kind, json!({"tags": {"team": "a"}}), "kms:ListResourceTags"));
    let rotation =
        [true, false].map(|on| (KINDS[0], json!({"enable_key_rotation": on}), "kms:GetKeyRotationStatus"));
    for (kind, setting, action) in tags.into_iter().chain(rotation) {
        let sim = kind.created(setting).await;
        sim.aws.deny(action);
        sim.plan().await.assert_error(&format!("Allow {action}"));

        let mut sim = kind.created(json!({})).await;
        sim.aws.deny(action);
        sim.apply().await.assert_empty().assert_warning(action);
    }
}
