//! Planning and invoking actions.

use std::sync::Mutex;

use serde_json::Value as Json;
use terraform_provider_hardened::tfplugin::Value;
use terraform_provider_hardened::tfplugin::lifecycle::ActionType;

use super::run::Run;
use super::{Report, Sim};

type ActionOf<'a> = &'a dyn ActionType<terraform_provider_hardened::aws::Aws>;

impl Sim {
    /// Validates and plans an action of this type. A null `config` stands for a missing block.
    pub async fn plan_action(&self, ty: &str, config: Json) -> Report {
        self.with_action(ty, &config, async |run, action, config| {
            run.record(ty, run.plugin.validate_action(action, config))?;
            run.record(ty, run.check(ty, run.plugin.plan_action(action, config).await)?)
        })
        .await
    }

    /// Invokes it and nothing else, as the apply of a saved plan does. Its value is the array of progress lines.
    pub async fn invoke(&self, ty: &str, config: Json) -> Report {
        let lines = Mutex::new(Vec::new());
        let report = self.with_action(ty, &config, async |run, action, config| {
            assert!(config.is_known(), "core invokes nothing with an unknown argument");
            let progress = |line| lines.lock().unwrap().push(line);
            run.record(ty, run.check(ty, run.plugin.invoke(action, config, &progress).await)?)
        });
        let report = report.await;
        Report { result: lines.into_inner().unwrap().into(), ..report }
    }

    async fn with_action(
        &self,
        ty: &str,
        config: &Json,
        call: impl AsyncFnOnce(&Run, ActionOf<'_>, &Value) -> Option<()>,
    ) -> Report {
        let run = Run::new(self);
        let action = run.plugin.action(ty).unwrap();
        let config = match config {
            Json::Null => Value::Null,
            block => run.scope.borrow().evaluate(block, action.block()),
        };
        if run.configure().is_some() {
            call(&run, action, &config).await;
        }
        run.finish().0
    }
}
