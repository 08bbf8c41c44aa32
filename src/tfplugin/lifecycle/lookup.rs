//! Reading a data source or opening an ephemeral resource.

use super::{LookupType, Outcome, guarded};
use crate::tfplugin::schema::Operation;
use crate::tfplugin::{Diagnostic, Plugin, Provider, Result, Value};

impl<P: Provider> Plugin<P> {
    pub async fn look_up(&self, ty: &dyn LookupType<P>, config: &Value) -> Result<Outcome<Value>> {
        let cx = self.context(Operation::Read.limit(config), &[])?;
        let block = ty.block();
        Ok(match guarded(ty.read(&cx, &block.with_defaults(config))).await {
            Ok(found) => {
                // Core requires the result to repeat what was configured.
                let result = block.build(|attribute| match config.get(attribute.name) {
                    Value::Null if attribute.is_computed() => found.get(attribute.name).clone(),
                    configured => configured.clone(),
                });
                let secrets = block.attributes.iter().filter(|attribute| attribute.flags.sensitive);
                for attribute in secrets.filter(|attribute| !survives_core(result.get(attribute.name))) {
                    cx.warn(Diagnostic::warning(
                        format!("Terraform will respell {}", attribute.name),
                        "The value is not in Unicode normal form C, and Terraform puts all text in that form. What \
                         refers to it gets other bytes than are stored. Store the value in form C, or in base64.",
                    ));
                }
                Outcome::new(&cx, result, None)
            }
            Err(error) => {
                let place =
                    P::whereabouts(&cx, &ty.label(config), config).await.map(|place| format!(" in {place}"));
                let summary = format!("Cannot read {}{}", ty.title(config), place.unwrap_or_default());
                Outcome::new(&cx, Value::Null, Some(error.or_titled(|| summary)))
            }
        })
    }
}

fn survives_core(value: &Value) -> bool {
    match value {
        Value::String(text) => unicode_normalization::is_nfc(text),
        Value::Map(members) => members.values().all(survives_core),
        _ => value.items().iter().all(survives_core),
    }
}
