//! Carrying out a plan, and telling core exactly what came of it.

use super::plan::Predecessor;
use super::{Instance, Lifecycle, Outcome, catch_panic_async, outside_changes, refresh};
use crate::tfplugin::schema::Operation;
use crate::tfplugin::{Context, Diagnostic, Provider, Result, Value};

impl<P: Provider> Lifecycle<'_, P> {
    /// A null `prior` creates, and a null planned state deletes.
    pub async fn apply(&self, prior: &Value, planned: Instance, config: &Value) -> Result<Outcome<Instance>> {
        let (operation, subject) = match (prior, &planned.state) {
            (_, Value::Null) => (Operation::Delete, prior),
            (Value::Null, planned) => (Operation::Create, planned),
            (_, planned) => (Operation::Update, planned),
        };
        let cx = self.plugin.context(operation.limit(subject), &planned.private)?;
        if let Some(Predecessor(notes)) = cx.recall().filter(|_| operation == Operation::Delete) {
            cx.add_notes(notes);
        }
        cx.forget::<Predecessor>();
        let input = self.ty.block().with_write_only(planned.state.clone(), config);
        let (state, error) = match operation {
            Operation::Delete => self.delete(&cx, prior).await,
            Operation::Create => self.create(&cx, &input).await,
            _ => self.update(&cx, prior, &input).await,
        };
        let named_by = if state.is_null() { subject } else { &state };
        let error = error.map(|error| self.with_summary(error, operation.verb(), named_by));
        let instance = self.instance(state.clone(), cx.private(), planned.identity);
        Ok(self.with_object_named(named_by, Outcome::new(&cx, instance, error)))
    }

    async fn create(&self, cx: &Context<P>, planned: &Value) -> (Value, Option<Diagnostic>) {
        match self.ty.create(cx, planned).await {
            (reached, Ok(())) => (self.resolved(planned, &reached), None),
            (reached, Err(error)) if reached.get("id").is_blank() => (Value::Null, Some(error)),
            // An error would taint an object whose only fault is that the user pressed Ctrl-C.
            (reached, Err(error)) if cx.budget.is_stopped() => {
                let summary = format!("{} was created, but not finished", self.ty.title(&reached));
                cx.warn(
                    error
                        .into_warning(summary)
                        .and("It is recorded. The next plan shows what is left to do."),
                );
                (self.resolved(planned, &reached), None)
            }
            (reached, Err(error)) => {
                let advice = "It exists and is recorded, as tainted. To finish it, fix the cause, \
                              run `terraform untaint` on it, and apply again.";
                (reached, Some(error.and(advice)))
            }
        }
    }

    async fn update(&self, cx: &Context<P>, prior: &Value, planned: &Value) -> (Value, Option<Diagnostic>) {
        let (state, error) = match self.ty.update(cx, prior, planned).await {
            (reached, Ok(())) => (self.resolved(planned, &reached), None),
            (reached, Err(error)) => (reached, Some(error)),
        };
        refresh::note_update(cx, self.ty.block(), prior, &state);
        outside_changes::note_update(cx, self.ty.block(), &state);
        (state, error)
    }

    /// A null state beside an error makes core keep the object as it was. With a state, core would store our private
    /// data too, and the delete of a tainted object is not given the object's own.
    async fn delete(&self, cx: &Context<P>, prior: &Value) -> (Value, Option<Diagnostic>) {
        (Value::Null, catch_panic_async(self.ty.delete(cx, prior)).await.err())
    }

    /// The plan with its unknowns taken from `reached`. Core rejects any other departure from the plan.
    fn resolved(&self, planned: &Value, reached: &Value) -> Value {
        self.ty.block().build(|attribute| {
            match resolve(planned.get(attribute.name), reached.get(attribute.name)) {
                Value::List(items) => attribute.collect(items),
                other => other,
            }
        })
    }
}

fn resolve(planned: &Value, reached: &Value) -> Value {
    match planned {
        Value::Unknown => reached.clone(),
        Value::Map(members) => Value::Map(
            members.iter().map(|(name, member)| (name.clone(), resolve(member, reached.get(name)))).collect(),
        ),
        // Filling in unknowns can reorder a set, so elements are paired by what was known of them.
        Value::List(items) if !planned.is_known() => {
            let pair = |item| reached.items().iter().max_by_key(|candidate| agreement(item, candidate));
            Value::List(items.iter().map(|item| resolve(item, pair(item).unwrap_or(&Value::Null))).collect())
        }
        _ => planned.clone(),
    }
}

fn agreement(planned: &Value, candidate: &Value) -> usize {
    let Value::Map(members) = planned else { return 0 };
    members.iter().filter(|(name, member)| *member == candidate.get(name)).count()
}
