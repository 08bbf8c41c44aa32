//! Finding existing objects for `terraform query`.

use std::collections::HashSet;

use tokio::sync::mpsc::Sender;

use super::{Instance, Outcome, catch_panic_async};
use crate::tfplugin::plugin::named;
use crate::tfplugin::schema::Operation;
use crate::tfplugin::{Diagnostic, Plugin, Provider, Result, Value};

#[derive(Debug, Default)]
pub struct Listed {
    pub display_name: String,
    pub identity: Value,
    /// Null unless it was asked for.
    pub state: Value,
}

impl<P: Provider> Plugin<P> {
    pub fn validate_query(&self, name: &str, query: &Value) -> Result<Vec<Diagnostic>> {
        Ok(super::validate(named(&self.catalog.lists, name)?.query_block(), query, Vec::new))
    }

    /// Sends objects as their pages arrive, until `limit` is reached or nobody listens any more.
    pub async fn list(
        &self,
        name: &str,
        query: &Value,
        with_state: bool,
        mut limit: usize,
        found: &Sender<Outcome<Listed>>,
    ) -> Result<()> {
        let (list, resource) = (named(&self.catalog.lists, name)?, self.resource(name)?);
        let title = || format!("Cannot list {name}");
        // Each page has a time limit of its own, so no deadline would end pages that go round in a circle.
        let (mut next, mut followed) = (None, HashSet::new());
        loop {
            let cx = self.context(Operation::Read.limit(query), &[])?;
            let page = catch_panic_async(list.list(&cx, query, next)).await;
            let page = page.map_err(|error| error.or_summary(title))?;
            let mut diagnostics = cx.take_warnings();
            for item in page.items {
                let Instance { state, identity, .. } = resource.instance(item, Vec::new(), Value::Null);
                let mut listed =
                    Listed { display_name: resource.ty.label(&state), identity, state: Value::Null };
                if with_state {
                    let read = resource.refresh(Instance { state, ..Instance::default() }).await?;
                    if read.value.state.is_null() {
                        continue;
                    }
                    listed.state = read.value.state;
                    diagnostics.extend(read.diagnostics);
                }
                limit = limit.saturating_sub(1);
                let event = Outcome { value: listed, diagnostics: std::mem::take(&mut diagnostics) };
                if found.send(event).await.is_err() || limit == 0 {
                    return Ok(());
                }
            }
            if !diagnostics.is_empty() {
                _ = found.send(Outcome { value: Listed::default(), diagnostics }).await;
            }
            let Some(token) = page.next.filter(|token| !token.is_empty()) else { return Ok(()) };
            if !followed.insert(token.clone()) {
                let detail = "The server offers the same page again. Check any endpoint or proxy setting.";
                return Err(Diagnostic::error(title(), detail));
            }
            next = Some(token);
        }
    }
}
