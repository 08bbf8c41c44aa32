//! Reading a data source or opening an ephemeral resource.

use super::{LookupType, Outcome, catch_panic_async};
use crate::tfplugin::schema::Operation;
use crate::tfplugin::{Plugin, Provider, Result, Value};

impl<P: Provider> Plugin<P> {
    pub async fn look_up(&self, ty: &dyn LookupType<P>, config: &Value) -> Result<Outcome<Value>> {
        let cx = self.context(Operation::Read.limit(config), &[])?;
        let block = ty.block();
        Ok(match catch_panic_async(ty.read(&cx, &block.with_defaults(config))).await {
            Ok(found) => {
                // Core requires the result to repeat what was configured.
                let result = block.build(|attribute| match config.get(attribute.name) {
                    Value::Null if attribute.is_computed() => found.get(attribute.name).clone(),
                    configured => configured.clone(),
                });
                Outcome::new(&cx, result, None)
            }
            Err(error) => {
                let location = P::lookup_location(&cx, &ty.label(config), config)
                    .await
                    .map(|location| format!(" in {location}"));
                let summary = format!("Cannot read {}{}", ty.title(config), location.unwrap_or_default());
                Outcome::new(&cx, Value::Null, Some(error.or_summary(|| summary)))
            }
        })
    }
}
