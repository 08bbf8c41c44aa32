//! Reading parameters: two data sources and an ephemeral resource.
//!
//! A read is repeated until it shows what this run has written. A value that Terraform would change by normalising it
//! is given only in base64.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::handle::{Handle, ParameterVersion, explain_error};
use super::name;
use crate::aws::{Arn, Aws, Cx, region};
use crate::managed::presence;
use crate::tfplugin::{Diagnostic, Lookup, Result, Secret, model};
use crate::wait::Probe;

model! {
    /// Reads a parameter's value, which is then stored in the state. The ephemeral resource of this name stores nothing.
    pub struct ParameterData {
        /// The parameter's name or ARN. Add `:7` for a version, or `:label`. Another account's needs its ARN.
        name: String = required().check(name::check_readable),
        /// Whether to decrypt a `SecureString`. If not, `value` is its ciphertext.
        with_decryption: bool = default(true),
        region: String = region::argument(),
        /// The parameter's name.
        id: String = computed(),
        /// The parameter's ARN.
        arn: String = computed(),
        /// `String`, `StringList` or `SecureString`.
        r#type: String = computed(),
        /// The value. It is null if it is not in Unicode normal form C, since Terraform would change its bytes.
        value: Option<Secret> = computed(),
        /// The value in base64.
        value_base64: Secret = computed(),
        /// The same as `value`, but not sensitive. It is empty for a `SecureString`.
        insecure_value: Option<String> = computed(),
        /// The version that was read.
        version: i64 = computed(),
    }
}

impl Lookup for ParameterData {
    type Provider = Aws;

    const NOUN: &'static str = "parameter";

    fn label(&self) -> &str {
        &self.name
    }

    async fn read(self, cx: &Cx) -> Result<Self> {
        let handle = Handle::open(cx, &self.name, &self.region).await?;
        let found = read_one(&handle, &self.name, self.with_decryption).await?;
        let value = found.exact_value();
        let plain = value.as_ref().map(|value| value.expose().to_owned());
        Ok(Self {
            insecure_value: if found.is_secure() { Some(String::new()) } else { plain },
            value,
            value_base64: in_base64(&found),
            version: found.stamp.version,
            region: handle.region,
            id: found.name,
            arn: found.arn,
            r#type: found.kind,
            ..self
        })
    }
}

model! {
    /// Reads a parameter's value for one run, without putting it in a plan or the state.
    pub struct EphemeralParameter {
        /// The parameter's ARN or name. Add `:7` for a version, or `:label`.
        arn: String = required().check(name::check_readable),
        /// Whether to decrypt a `SecureString`. If not, `value` is its ciphertext.
        with_decryption: bool = default(true),
        region: String = region::argument(),
        /// The parameter's name.
        name: String = computed(),
        /// `String`, `StringList` or `SecureString`.
        r#type: String = computed(),
        /// The value. It is null if it is not in Unicode normal form C, since Terraform would change its bytes.
        value: Option<Secret> = computed(),
        /// The value in base64.
        value_base64: Secret = computed(),
        /// The version that was read.
        version: i64 = computed(),
    }
}

impl Lookup for EphemeralParameter {
    type Provider = Aws;

    const NOUN: &'static str = ParameterData::NOUN;

    fn label(&self) -> &str {
        &self.arn
    }

    async fn read(self, cx: &Cx) -> Result<Self> {
        let handle = Handle::open(cx, &self.arn, &self.region).await?;
        let found = read_one(&handle, &self.arn, self.with_decryption).await?;
        Ok(Self {
            value: found.exact_value(),
            value_base64: in_base64(&found),
            version: found.stamp.version,
            region: handle.region,
            name: found.name,
            r#type: found.kind,
            ..self
        })
    }
}

model! {
    /// Reads the parameters of a hierarchy, whose values are then stored in the state. The lists are parallel, and in
    /// the order in which AWS answers.
    pub struct ParametersByPath {
        /// The hierarchy, such as `/orders/production`.
        path: String = required().check(name::check_hierarchy),
        /// Whether to read the levels below it too.
        recursive: bool = default(false),
        /// Whether to decrypt each `SecureString`. If not, its value is its ciphertext.
        with_decryption: bool = default(true),
        region: String = region::argument(),
        /// The path.
        id: String = computed(),
        /// The parameters' names.
        names: Vec<String> = computed(),
        /// Their ARNs.
        arns: Vec<String> = computed(),
        /// Their types.
        types: Vec<String> = computed(),
        /// Their values. One that is not in Unicode normal form C is null, since Terraform would change its bytes.
        values: Vec<Option<Secret>> = computed(),
        /// Their values in base64.
        values_base64: Vec<Secret> = computed(),
    }
}

impl Lookup for ParametersByPath {
    type Provider = Aws;

    const NOUN: &'static str = "the parameters under";

    fn label(&self) -> &str {
        &self.path
    }

    async fn read(self, cx: &Cx) -> Result<Self> {
        let handle = Handle::open(cx, "", &self.region).await?;
        let written = handle.written_under(&self.path, self.recursive);
        let probe = || async {
            let all = handle
                .get_by_path(&self.path, self.recursive, self.with_decryption)
                .await
                .map_err(explain_error)?;
            let is_stale =
                |path: &&String| handle.is_stale(path, all.iter().find(|it| name::path(&it.name) == **path));
            Ok::<_, Diagnostic>(match written.iter().find(is_stale) {
                Some(path) => Probe::Pending(format!("reads do not show this run's change to {path} yet")),
                None => Probe::Ready(all),
            })
        };
        let all = cx.wait_out_lag().until(probe).await?;
        Ok(Self {
            id: self.path.clone(),
            names: all.iter().map(|it| it.name.clone()).collect(),
            arns: all.iter().map(|it| it.arn.clone()).collect(),
            types: all.iter().map(|it| it.kind.clone()).collect(),
            values: all.iter().map(ParameterVersion::exact_value).collect(),
            values_base64: all.iter().map(in_base64).collect(),
            region: handle.region,
            ..self
        })
    }
}

async fn read_one(handle: &Handle<'_>, name: &str, decrypt: bool) -> Result<ParameterVersion> {
    if let Some(Arn { region, .. }) = Arn::parse(name).filter(|arn| arn.region != handle.region) {
        return Err(Diagnostic::failure(format!(
            "Its ARN is in {region}, and Parameter Store reads no other region's. Remove `region`, or set it to \"{region}\"."
        )));
    }
    let find = || handle.get_fresh(name, decrypt);
    presence::expect(handle.cx, &format!("parameter {name:?}"), &handle.region, find).await
}

fn in_base64(found: &ParameterVersion) -> Secret {
    Secret::new(BASE64_STANDARD.encode(found.value.expose()))
}
