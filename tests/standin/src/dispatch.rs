//! The path of one call: hooks, identity, faults, permissions, quotas, the service, the record.

use std::time::Duration;

use serde_json::Value;

use crate::handle::State;
use crate::model::{ApiError, Arn, Reply, Request, Time, World};
use crate::wire::{self, Outcome};
use crate::{ACCOUNT, Aws, Call, Fault, access, fleet, kms, secrets, ssm, sts};

/// Runs an operation against the model.
pub(crate) fn perform(world: &mut World, request: &Request) -> Reply {
    let output = match request.service {
        "kms" => kms::perform(world, request),
        "secretsmanager" => {
            secrets::perform(world, request).inspect(|output| secrets::leave_traces(world, request, output))
        }
        "ssm" => ssm::perform(world, request),
        "sts" => sts::perform(world, request),
        "autoscaling" | "ec2" | "elasticloadbalancing" => fleet::perform(world, request),
        "iam" => Err(ApiError::denied(request, &request.action())),
        _ => Err(ApiError::unknown_operation(request)),
    }?;
    Ok(without_nulls(output))
}

/// AWS leaves out what has no value.
pub(crate) fn without_nulls(mut value: Value) -> Value {
    omit_nulls(&mut value);
    value
}

fn omit_nulls(value: &mut Value) {
    match value {
        Value::Object(members) => {
            members.retain(|_, member| !member.is_null());
            members.values_mut().for_each(omit_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(omit_nulls),
        _ => {}
    }
}

impl Aws {
    /// Answers one HTTP request from a client.
    pub(crate) async fn exchange(&self, headers: &http::HeaderMap, body: &[u8]) -> Outcome {
        self.run_due_events();
        let mut call = wire::decode(headers, body, self.elapsed());

        let hooks = self.lock().faults.before.firing(&call);
        hooks.iter().for_each(|hook| hook.run(self));

        let (fault, reply, request_id, mut delay, hooks) = {
            let state = &mut *self.lock();
            let fault = state.faults.injected.firing(&call).into_iter().next();
            let reply = answer(state, &mut call, fault.as_ref(), self.now());
            call.error = reply.as_ref().and_then(|reply| Some(reply.as_ref().err()?.code.clone()));
            if let (true, Some(Ok(output))) = (call.is_write, &reply) {
                call.output.clone_from(output);
            }
            state.calls.push(call.clone());
            let hooks = state.faults.before_reply.firing(&call);
            (fault, reply, state.world.random.uuid(), state.world.settings.latency, hooks)
        };
        hooks.iter().for_each(|hook| hook.run(self));

        if let Some(Fault::DelayReply(extra)) = fault {
            delay += extra;
        }
        if delay > Duration::ZERO {
            tokio::time::sleep(delay).await;
        }
        match (fault, reply) {
            (Some(Fault::Hang), _) => std::future::pending().await,
            (Some(Fault::Garbage), _) => Outcome::Answered(wire::garbage()),
            (Some(Fault::ReplyLost), _) => Outcome::Dropped,
            (_, Some(reply)) => Outcome::Answered(wire::encode(&call, &reply, &request_id)),
            (_, None) => Outcome::Refused,
        }
    }
}

/// The service's reply, or `None` if a fault keeps the call from reaching it.
fn answer(state: &mut State, call: &mut Call, fault: Option<&Fault>, now: Time) -> Option<Reply> {
    let State { world, access, faults, quotas, .. } = state;
    let identity = access.authenticate(&world.access_keys, &call.service, &call.access_key, &call.region);
    let caller = identity.clone().unwrap_or_default();
    let request = Request {
        service: &call.service,
        operation: &call.operation,
        input: &call.input,
        account: Arn::parse(&caller).map_or(ACCOUNT, |arn| arn.account),
        region: &call.region,
        caller: &caller,
        outsider: false,
        may_encrypt: access.permits("kms:Encrypt"),
        now,
        view: faults.view(call, fault, &world.settings),
        lag: world.settings.lag,
    };
    call.actions = access::required_actions(world, &request);

    let apply = || {
        identity?;
        access.authorize(&request, &call.actions)?;
        if !quotas.admit(&request) {
            return Err(ApiError::throttled(request.service));
        }
        perform(world, &request)
    };
    Some(match fault {
        Some(Fault::Refused | Fault::Hang | Fault::Garbage) => return None,
        Some(Fault::ServerError) => Err(ApiError::internal(request.service)),
        Some(Fault::Throttled) => Err(ApiError::throttled(request.service)),
        Some(Fault::Denied) => Err(ApiError::denied(&request, &request.action())),
        Some(Fault::Error { code, message }) => Err(ApiError::new(code, message)),
        Some(Fault::AppliedThenServerError) => {
            let _unheard = apply();
            Err(ApiError::internal(request.service))
        }
        Some(Fault::ReplyLost | Fault::StaleRead | Fault::DelayReply(_)) | None => apply(),
    })
}
