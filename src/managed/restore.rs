//! A key or secret whose deletion someone else has scheduled. That may be deliberate, so it is undone only with
//! `restore_if_deleted`. Until then each plan warns, and each apply fails.

use super::{AwsResource, Loss, adapter};
use crate::aws::Cx;
use crate::tfplugin::{Diagnostic, Result};

/// What the messages say of one object.
#[derive(Default)]
pub struct Restore {
    /// Its own `restore_if_deleted`.
    pub is_asked: bool,
    /// What else there is to know, as sentences.
    pub details: String,
    /// The commands that undo the deletion by hand, one on each line.
    pub commands: String,
    pub how_to_get_a_new_one: &'static str,
}

fn scheduled<R: AwsResource>(cx: &Cx, prior: &R, planned: &R) -> Option<Restore> {
    let (Loss::Data(prior), Loss::Data(planned)) = (prior.facts().loss, planned.facts().loss) else {
        return None;
    };
    let is_asked = || cx.provider.restores(planned.restore(cx).is_asked);
    prior.is_scheduled_for_deletion().then(|| Restore { is_asked: is_asked(), ..prior.restore(cx) })
}

fn ways_on(Restore { commands, how_to_get_a_new_one, .. }: &Restore) -> String {
    format!(
        "That may have been deliberate, so it is not undone unasked. Choose one:\n\
         - To keep it, set `restore_if_deleted = true`, or run:\n{commands}\n\
         - To let it go, remove the resource from the configuration.\n\
         - {how_to_get_a_new_one}"
    )
}

pub(super) fn warn<R: AwsResource>(cx: &Cx, prior: &R, planned: &R) {
    let Some(restore) = scheduled(cx, prior, planned) else { return };
    let warning = Diagnostic::warning(
        format!("{} is scheduled for deletion", adapter::title(prior)),
        format!("It was scheduled outside Terraform. {}", restore.details),
    );
    cx.warn(match restore.is_asked {
        true => warning.and("Applying cancels the deletion, since `restore_if_deleted` is set."),
        false => warning.and("Applying this plan fails.").and(ways_on(&restore)),
    });
}

/// Comes before an update, which restores whatever it finds scheduled.
pub(super) fn require_asked<R: AwsResource>(cx: &Cx, prior: &R, planned: &R) -> Result<()> {
    match scheduled(cx, prior, planned).filter(|restore| !restore.is_asked) {
        Some(restore) => {
            Err(Diagnostic::failure(format!("It is scheduled for deletion. {}", restore.details))
                .and(ways_on(&restore)))
        }
        None => Ok(()),
    }
}
