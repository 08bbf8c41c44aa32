//! The order of an update's writes, when some of them change what the caller may do.
//!
//! A new policy or tag may grant the right to a write of the same apply, or take it away, and only AWS knows which.
//! So these go last, and whatever was denied before them is tried again after them.

use std::future::Future;
use std::time::Duration;

use crate::aws::{Cx, is_denial};
use crate::tfplugin::Result;
use crate::wait::Wait;

/// How long new rights get to take effect.
const PATIENCE: Duration = Duration::from_secs(30);

/// An update whose steps do not depend on each other.
pub trait Stepwise: Send {
    type Step: Copy + PartialEq + Send + Sync + 'static;

    /// The steps that can change the caller's rights.
    const ACCESS: &'static [Self::Step];

    /// Writes what still differs, and returns whether anything did.
    fn write(&mut self, step: Self::Step) -> impl Future<Output = Result<bool>> + Send;
}

/// Writes the `settings`, and then the steps that change access.
pub async fn write<U: Stepwise>(cx: &Cx, update: &mut U, settings: &[U::Step]) -> Result<()> {
    let (mut denied, mut rights_changed) = (Vec::new(), false);
    for &step in settings.iter().chain(U::ACCESS) {
        match update.write(step).await {
            Err(error) if is_denial(&error) => denied.push((step, error)),
            written => rights_changed |= written? && U::ACCESS.contains(&step),
        }
    }
    let mut wait = Wait::new(&cx.budget).at_most(PATIENCE);
    for (step, denial) in denied {
        if !rights_changed {
            return Err(denial);
        }
        while let Err(error) = update.write(step).await {
            if !is_denial(&error)
                || wait.pause("the new policy or tags do not allow the write yet").await.is_err()
            {
                return Err(error);
            }
        }
    }
    Ok(())
}
