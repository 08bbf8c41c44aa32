//! What a rotation job, a colleague or AWS itself does to parameters.

use serde_json::{Value, json};

use super::parameter::{Parameter, Version, public_arn};
use super::use_key;
use crate::model::{ApiError, Tags};
use crate::{Aws, dispatch};

impl Aws {
    /// Calls Parameter Store as an outsider: unrecorded, and free of lag, faults and denials.
    pub fn ssm(&self, operation: &str, input: Value) -> Result<Value, ApiError> {
        self.as_outsider("ssm", operation, &input, dispatch::perform)
    }

    /// Makes a parameter of this `kind`, such as `SecureString`, and gives its ARN.
    pub fn add_parameter(&self, name: &str, kind: &str, value: &str) -> String {
        self.ssm("PutParameter", json!({"Name": name, "Type": kind, "Value": value}))
            .expect("the name is free");
        self.parameter(name).expect("it was stored").arn
    }

    /// Writes a new value, keeps every setting, and gives the version.
    pub fn rotate_parameter(&self, name: &str, value: &str) -> u64 {
        let key = self.parameter(name).expect("the parameter exists").latest().key_id.clone();
        let put =
            self.ssm("PutParameter", json!({"Name": name, "Value": value, "KeyId": key, "Overwrite": true}));
        put.expect("the parameter can be written")["Version"].as_u64().unwrap_or_default()
    }

    /// The live value. `None` if there is none, or if its key cannot decrypt it. It does not count as a use of the key.
    pub fn live_parameter(&self, name: &str) -> Option<String> {
        let live = self.parameter(name)?.latest().clone();
        self.behind_the_scenes(|world, request| {
            let uses = world.key_uses.clone();
            let is_readable = live.key_arn.is_none_or(|key| use_key(world, request, &key, "Decrypt").is_ok());
            world.key_uses = uses;
            is_readable.then_some(live.value)
        })
    }

    /// The value of each version that is kept, oldest first, whatever has become of its key.
    pub fn parameter_values(&self, name: &str) -> Vec<String> {
        self.parameter(name).into_iter().flat_map(|it| it.versions).map(|version| version.value).collect()
    }

    /// Lets every other account read the parameter by its ARN.
    pub fn share_parameter(&self, name: &str) {
        let parameter = self.parameter(name).expect("the parameter exists");
        self.behind_the_scenes(|world, request| {
            Parameter { is_shared: true, ..parameter }.save(world, request)
        });
    }

    /// Publishes one of AWS's own parameters, whose name starts with `/aws/service/`.
    pub fn add_public_parameter(&self, name: &str, value: &str) {
        self.behind_the_scenes(|world, request| {
            let [value, kind, data_type] = [value, "String", "text"].map(str::to_owned);
            let version =
                Version { number: 1, value, kind, data_type, modified: request.now, ..Version::default() };
            let arn = public_arn(request, name);
            Parameter { arn, versions: vec![version], tags: Tags::new(), is_shared: true }
                .save(world, request);
        });
    }

    /// A PutParameter that names no key moves the parameter to the default one. Reports of AWS disagree on this.
    pub fn forgets_parameter_keys(&self) {
        self.set(|settings| settings.forgets_parameter_keys = true);
    }

    fn parameter(&self, name: &str) -> Option<Parameter> {
        self.behind_the_scenes(|world, request| Parameter::find(world, request, name).ok())
    }
}
