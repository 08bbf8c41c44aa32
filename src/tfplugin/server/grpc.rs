//! The gRPC calls: decode, hand to the lifecycle, encode. Failures travel as diagnostics, never as statuses.

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status};

use super::convert::{decode, decode_as, decode_identity, diagnostics, encode, encode_identity, path};
use super::{actions, describe, proto};
use crate::tfplugin::lifecycle::{Instance, Listed, LookupType, Outcome, Planned};
use crate::tfplugin::panics::catch_panic;
use crate::tfplugin::plugin::named;
use crate::tfplugin::{ArgumentError, Diagnostic, Model, PathStep, Plugin, Provider, Result, Type, Value};

type Reply<T> = Result<Response<T>, Status>;

fn reply<T>(message: T) -> Reply<T> {
    Ok(Response::new(message))
}

fn report(found: Result<Vec<Diagnostic>>) -> Reply<proto::Diagnostics> {
    reply(proto::Diagnostics { diagnostics: diagnostics(found.unwrap_or_else(|error| vec![error])) })
}

fn split<T: Default>(outcome: Result<Outcome<T>>) -> (T, Vec<proto::Diagnostic>) {
    let outcome = outcome.unwrap_or_else(Outcome::from);
    (outcome.value, diagnostics(outcome.diagnostics))
}

fn split_plain<T: Default>(result: Result<T>) -> (T, Vec<proto::Diagnostic>) {
    split(result.map(|value| Outcome { value, diagnostics: Vec::new() }))
}

pub struct Controller(pub CancellationToken);

#[tonic::async_trait]
impl proto::controller::grpc_controller_server::GrpcController for Controller {
    async fn shutdown(&self, _: Request<proto::controller::Empty>) -> Reply<proto::controller::Empty> {
        self.0.cancel();
        reply(proto::controller::Empty {})
    }
}

pub struct Service<P: Provider>(pub Arc<Plugin<P>>);

impl<P: Provider> Service<P> {
    fn validate_lookup(
        ty: Result<&dyn LookupType<P>>,
        config: Option<proto::DynamicValue>,
    ) -> Result<Vec<Diagnostic>> {
        ty.and_then(|ty| Ok(ty.validate(&decode(config, ty.block())?)))
    }

    async fn look_up(
        &self,
        ty: Result<&dyn LookupType<P>>,
        config: Option<proto::DynamicValue>,
    ) -> Result<Outcome<Value>> {
        let ty = ty?;
        self.0.look_up(ty, &decode(config, ty.block())?).await
    }
}

#[tonic::async_trait]
impl<P: Provider> proto::provider_server::Provider for Service<P> {
    type ListResourceStream = BoxStream<'static, Result<proto::ListEvent, Status>>;
    type InvokeActionStream = actions::Events;

    async fn get_metadata(&self, _: Request<proto::Empty>) -> Reply<proto::Metadata> {
        reply(describe::metadata(&self.0.catalog))
    }

    async fn get_provider_schema(&self, _: Request<proto::Empty>) -> Reply<proto::Schemas> {
        reply(describe::schemas(&self.0.catalog))
    }

    async fn get_resource_identity_schemas(&self, _: Request<proto::Empty>) -> Reply<proto::IdentitySchemas> {
        reply(proto::IdentitySchemas { identity_schemas: describe::identities(&self.0.catalog) })
    }

    async fn get_functions(&self, _: Request<proto::Empty>) -> Reply<proto::Functions> {
        reply(proto::Functions { functions: describe::functions(&self.0.catalog) })
    }

    async fn validate_provider_config(
        &self,
        request: Request<proto::ValidateProviderRequest>,
    ) -> Reply<proto::ValidateProviderResponse> {
        let config = decode(request.into_inner().config, P::Config::block());
        let found = config.map_or_else(|error| vec![error], |config| self.0.validate(&config));
        reply(proto::ValidateProviderResponse { diagnostics: diagnostics(found) })
    }

    async fn configure_provider(
        &self,
        request: Request<proto::ConfigureRequest>,
    ) -> Reply<proto::Diagnostics> {
        let config = decode(request.into_inner().config, P::Config::block());
        report(config.and_then(|config| self.0.configure(config)).map(|()| Vec::new()))
    }

    async fn stop_provider(&self, _: Request<proto::Empty>) -> Reply<proto::Empty> {
        tracing::info!("asked to stop");
        self.0.stop();
        reply(proto::Empty {})
    }

    async fn validate_resource_config(
        &self,
        request: Request<proto::ValidateResourceRequest>,
    ) -> Reply<proto::Diagnostics> {
        let request = request.into_inner();
        let write_only = request.client_capabilities.is_some_and(|can| can.write_only_attributes_allowed);
        report(self.0.resource(&request.type_name).and_then(|resource| {
            Ok(resource.validate(&decode(request.config, resource.ty.block())?, write_only))
        }))
    }

    async fn upgrade_resource_state(
        &self,
        request: Request<proto::UpgradeRequest>,
    ) -> Reply<proto::ValueResponse> {
        let request = request.into_inner();
        let stored = request.stored.unwrap_or_default().json;
        let resource = self.0.resource(&request.type_name);
        let (state, diagnostics) = split_plain(resource.and_then(|it| it.upgrade(request.version, &stored)));
        reply(proto::ValueResponse { value: encode(&state), diagnostics })
    }

    async fn upgrade_resource_identity(
        &self,
        request: Request<proto::UpgradeRequest>,
    ) -> Reply<proto::UpgradeIdentityResponse> {
        let request = request.into_inner();
        let stored = request.stored.unwrap_or_default().json;
        let resource = self.0.resource(&request.type_name);
        let (identity, diagnostics) = split_plain(resource.and_then(|it| it.upgrade_identity(&stored)));
        reply(proto::UpgradeIdentityResponse { identity: encode_identity(&identity), diagnostics })
    }

    async fn read_resource(&self, request: Request<proto::ReadRequest>) -> Reply<proto::ReadResponse> {
        let request = request.into_inner();
        let refresh = async {
            let resource = self.0.resource(&request.type_name)?;
            let state = decode(request.state, resource.ty.block())?;
            let identity = decode_identity(request.identity, resource.ty.identity_block())?;
            resource.refresh(Instance { state, private: request.private, identity }).await
        };
        let (Instance { state, private, identity }, diagnostics) = split(refresh.await);
        reply(proto::ReadResponse {
            state: encode(&state),
            diagnostics,
            private,
            identity: encode_identity(&identity),
        })
    }

    async fn plan_resource_change(&self, request: Request<proto::PlanRequest>) -> Reply<proto::PlanResponse> {
        let request = request.into_inner();
        let plan = async {
            let resource = self.0.resource(&request.type_name)?;
            let block = resource.ty.block();
            let destroying = decode(request.proposed_state, block)?.is_null();
            let config = if destroying { Value::Null } else { decode(request.config, block)? };
            let state = decode(request.prior_state, block)?;
            let identity = decode_identity(request.identity, resource.ty.identity_block())?;
            resource.plan(Instance { state, private: request.private, identity }, &config).await
        };
        let (Planned { instance, requires_replace }, diagnostics) = split(plan.await);
        reply(proto::PlanResponse {
            state: encode(&instance.state),
            requires_replace: requires_replace
                .into_iter()
                .map(|name| path(&[PathStep::Attribute(name)]))
                .collect(),
            private: instance.private,
            diagnostics,
            identity: encode_identity(&instance.identity),
        })
    }

    async fn apply_resource_change(
        &self,
        request: Request<proto::ApplyRequest>,
    ) -> Reply<proto::ApplyResponse> {
        let request = request.into_inner();
        let apply = async {
            let resource = self.0.resource(&request.type_name)?;
            let block = resource.ty.block();
            let (prior, config) = (decode(request.prior_state, block)?, decode(request.config, block)?);
            let state = decode(request.planned_state, block)?;
            let identity = decode_identity(request.identity, resource.ty.identity_block())?;
            resource.apply(&prior, Instance { state, private: request.private, identity }, &config).await
        };
        let (Instance { state, private, identity }, diagnostics) = split(apply.await);
        reply(proto::ApplyResponse {
            state: encode(&state),
            private,
            diagnostics,
            identity: encode_identity(&identity),
        })
    }

    async fn import_resource_state(
        &self,
        request: Request<proto::ImportRequest>,
    ) -> Reply<proto::ImportResponse> {
        let proto::ImportRequest { type_name, id, identity } = request.into_inner();
        let import = async {
            let resource = self.0.resource(&type_name)?;
            resource.import(&id, decode_identity(identity, resource.ty.identity_block())?).await
        };
        let (Instance { state, private, identity }, diagnostics) = split(import.await);
        let imported = (!state.is_null()).then(|| proto::import_response::Imported {
            type_name,
            state: encode(&state),
            private,
            identity: encode_identity(&identity),
        });
        reply(proto::ImportResponse { imported: Vec::from_iter(imported), diagnostics })
    }

    async fn move_resource_state(&self, request: Request<proto::MoveRequest>) -> Reply<proto::MoveResponse> {
        let request = request.into_inner();
        let (Instance { state, private, identity }, diagnostics) = split_plain(self.0.move_state(
            &request.source_provider_address,
            &request.source_type_name,
            request.source_schema_version,
            &request.source_state.unwrap_or_default().json,
            &request.target_type_name,
        ));
        reply(proto::MoveResponse {
            state: encode(&state),
            diagnostics,
            private,
            identity: encode_identity(&identity),
        })
    }

    async fn validate_data_resource_config(
        &self,
        request: Request<proto::ConfigRequest>,
    ) -> Reply<proto::Diagnostics> {
        let request = request.into_inner();
        report(Self::validate_lookup(self.0.data_source(&request.type_name), request.config))
    }

    async fn read_data_source(&self, request: Request<proto::ConfigRequest>) -> Reply<proto::ValueResponse> {
        let request = request.into_inner();
        let (found, diagnostics) =
            split(self.look_up(self.0.data_source(&request.type_name), request.config).await);
        reply(proto::ValueResponse { value: encode(&found), diagnostics })
    }

    async fn validate_ephemeral_resource_config(
        &self,
        request: Request<proto::ConfigRequest>,
    ) -> Reply<proto::Diagnostics> {
        let request = request.into_inner();
        report(Self::validate_lookup(self.0.ephemeral(&request.type_name), request.config))
    }

    async fn open_ephemeral_resource(
        &self,
        request: Request<proto::ConfigRequest>,
    ) -> Reply<proto::OpenResponse> {
        let request = request.into_inner();
        let (found, diagnostics) =
            split(self.look_up(self.0.ephemeral(&request.type_name), request.config).await);
        reply(proto::OpenResponse { diagnostics, result: encode(&found) })
    }

    // A lookup holds no lease, so there is nothing to renew or to close.
    async fn renew_ephemeral_resource(&self, _: Request<proto::Empty>) -> Reply<proto::Diagnostics> {
        reply(proto::Diagnostics::default())
    }

    async fn close_ephemeral_resource(&self, _: Request<proto::Empty>) -> Reply<proto::Diagnostics> {
        reply(proto::Diagnostics::default())
    }

    async fn validate_list_resource_config(
        &self,
        request: Request<proto::ConfigRequest>,
    ) -> Reply<proto::Diagnostics> {
        let proto::ConfigRequest { type_name, config } = request.into_inner();
        report(
            decode_query(&self.0, &type_name, config)
                .and_then(|query| self.0.validate_query(&type_name, &query)),
        )
    }

    async fn list_resource(&self, request: Request<proto::ListRequest>) -> Reply<Self::ListResourceStream> {
        let proto::ListRequest { type_name, config, include_resource_object, limit } = request.into_inner();
        let limit = usize::try_from(limit).ok().filter(|limit| *limit > 0).unwrap_or(usize::MAX);
        let (sender, mut receiver) = mpsc::channel(1);
        let plugin = Arc::clone(&self.0);
        tokio::spawn(async move {
            let list = async {
                let query = decode_query(&plugin, &type_name, config)?;
                plugin.list(&type_name, &query, include_resource_object, limit, &sender).await
            };
            if let Err(error) = list.await {
                _ = sender.send(error.into()).await;
            }
        });
        reply(stream::poll_fn(move |task| receiver.poll_recv(task)).map(list_event).map(Ok).boxed())
    }

    async fn validate_action_config(
        &self,
        request: Request<proto::ConfigRequest>,
    ) -> Reply<proto::Diagnostics> {
        let proto::ConfigRequest { type_name, config } = request.into_inner();
        let ty = self.0.action(&type_name);
        report(ty.and_then(|ty| Ok(self.0.validate_action(ty, &decode(config, ty.block())?))))
    }

    async fn plan_action(&self, request: Request<proto::ConfigRequest>) -> Reply<proto::Diagnostics> {
        let proto::ConfigRequest { type_name, config } = request.into_inner();
        let plan = async {
            let ty = self.0.action(&type_name)?;
            self.0.plan_action(ty, &decode(config, ty.block())?).await
        };
        report(plan.await)
    }

    async fn invoke_action(&self, request: Request<proto::ConfigRequest>) -> Reply<actions::Events> {
        reply(actions::invoke(Arc::clone(&self.0), request.into_inner()))
    }

    async fn call_function(&self, request: Request<proto::CallRequest>) -> Reply<proto::CallResponse> {
        let proto::CallRequest { name, arguments } = request.into_inner();
        let failed = |text, argument| {
            reply(proto::CallResponse {
                result: None,
                error: Some(proto::call_response::Error { text, argument }),
            })
        };
        let call = || {
            let function = named(&self.0.catalog.functions, &name)?;
            let arguments = arguments.into_iter().map(|argument| decode_as(Some(argument), &Type::String));
            let arguments = arguments.collect::<Result<Vec<_>>>()?;
            catch_panic("Cannot call the function", || function.invoke(&arguments))
        };
        match call() {
            Ok(Ok(result)) => reply(proto::CallResponse { result: encode(&result), error: None }),
            Ok(Err(ArgumentError { position, message })) => failed(message, Some(position as i64)),
            Err(error) => failed(format!("{}. {}", error.summary, error.detail), None),
        }
    }
}

fn decode_query<P: Provider>(
    plugin: &Plugin<P>,
    name: &str,
    query: Option<proto::DynamicValue>,
) -> Result<Value> {
    decode(query, named(&plugin.catalog.lists, name)?.query_block())
}

fn list_event(Outcome { value, diagnostics: found }: Outcome<Listed>) -> proto::ListEvent {
    proto::ListEvent {
        identity: encode_identity(&value.identity),
        display_name: value.display_name,
        resource_object: encode(&value.state).filter(|_| !value.state.is_null()),
        diagnostics: diagnostics(found),
    }
}
