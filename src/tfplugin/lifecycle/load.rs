//! Taking over an object that this process did not create: from stored state, a `moved` block or an import.

use super::{Instance, Lifecycle, Outcome, catch_panic_async};
use crate::tfplugin::schema::Operation;
use crate::tfplugin::value::{Malformed, json};
use crate::tfplugin::{Diagnostic, Plugin, Provider, Result, Type, Value};

fn decode_stored(stored: &[u8], ty: &Type, migrate: impl FnOnce(&mut serde_json::Value)) -> Result<Value> {
    let decoded = json::parse(stored).and_then(|mut stored| {
        migrate(&mut stored);
        json::from_json(&stored, ty)
    });
    decoded.map_err(damaged)
}

fn damaged(Malformed(problem): Malformed) -> Diagnostic {
    Diagnostic::error(
        "Cannot open the stored state",
        format!(
            "The state of this resource is damaged or predates Terraform 0.12: {problem}. \
                 Restore an earlier state, or run `terraform state rm` on it and import it."
        ),
    )
}

impl<P: Provider> Lifecycle<'_, P> {
    /// Stored state under today's schema. Core asks for this on every load.
    pub fn upgrade(&self, version: i64, stored: &[u8]) -> Result<Value> {
        if version > self.ty.version() {
            return Err(Diagnostic::error(
                "The stored state is newer than this provider",
                format!("It has schema version {version}. Upgrade the provider."),
            ));
        }
        let block = self.ty.block();
        Ok(match decode_stored(stored, &block.ty, |stored| self.ty.migrate(version, stored))? {
            Value::Null => Value::Null,
            state => block.with_write_only(block.with_defaults(&state), &Value::Null),
        })
    }

    pub fn upgrade_identity(&self, stored: &[u8]) -> Result<Value> {
        decode_stored(stored, &self.ty.identity_block().ty, |_| {})
    }

    /// By `identity`, or by `id` if that is null.
    pub async fn import(&self, id: &str, identity: Value) -> Result<Outcome<Instance>> {
        let cx = self.plugin.context(Operation::Read.limit(&Value::Null), &[])?;
        Ok(match catch_panic_async(self.ty.import(&cx, id, &identity)).await {
            Ok(state) => Outcome::new(&cx, self.instance(state, cx.private(), identity), None),
            Err(error) => self.with_summary(error, "import", &Value::Null).into(),
        })
    }
}

impl<P: Provider> Plugin<P> {
    /// The state of a resource of the type `from`, as one of the type `to`. Its private data stays behind.
    pub fn move_state(
        &self,
        provider: &str,
        from: &str,
        version: i64,
        stored: &[u8],
        to: &str,
    ) -> Result<Instance> {
        let target = self.resource(to)?;
        let mut stored = json::parse(stored).map_err(damaged)?;
        if !(self.catalog.accepts_move)(provider, from, to, &mut stored)? {
            return Err(Diagnostic::error(
                format!("Cannot move {from} to {to}"),
                format!(
                    "{to} does not take state from {from} of the provider {provider}. Move it to the matching \
                     type, or use a `removed` block with `destroy = false` and then import."
                ),
            ));
        }
        Ok(target.instance(target.upgrade(version, stored.to_string().as_bytes())?, Vec::new(), Value::Null))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_state_is_migrated_before_its_types_are_checked() {
        let (stored, ty) =
            (br#"{"names": "a"}"#, Type::Object([("names", Type::List(Type::String.into()))].into()));
        assert!(decode_stored(stored, &ty, |_| {}).is_err());
        let migrated = decode_stored(stored, &ty, |it| it["names"] = serde_json::json!([it["names"]]));
        let names = Value::List(vec![Value::String("a".into())]);
        assert!(migrated.is_ok_and(|it| it == Value::Map([("names".to_owned(), names)].into())));
    }
}
