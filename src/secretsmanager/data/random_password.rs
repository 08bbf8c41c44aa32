//! `hardened_secretsmanager_random_password`, as an ephemeral resource and as a data source.

use crate::aws::{Aws, Cx, region, required};
use crate::secretsmanager::handle::Handle;
use crate::tfplugin::{Lookup, Result, Secret, model};

model! {
    /// Has Secrets Manager generate a password, a new one on every run, that is put in no plan or state.
    pub struct RandomPassword {
        /// How many characters it has.
        password_length: i64 = default(32).between(1, 4096),
        /// Characters to leave out.
        exclude_characters: Option<String> = optional().length(0, 4096),
        /// Leaves out lower-case letters.
        exclude_lowercase: Option<bool> = optional(),
        /// Leaves out upper-case letters.
        exclude_uppercase: Option<bool> = optional(),
        /// Leaves out digits.
        exclude_numbers: Option<bool> = optional(),
        /// Leaves out punctuation.
        exclude_punctuation: Option<bool> = optional(),
        /// Allows spaces.
        include_space: Option<bool> = optional(),
        /// Whether it has at least one character of each kind that is not left out. AWS does so unless this is false.
        require_each_included_type: Option<bool> = optional(),
        region: String = region::argument(),
        /// The password.
        random_password: Secret = computed(),
    }
}

impl Lookup for RandomPassword {
    type Provider = Aws;

    const NOUN: &'static str = "a random password";

    fn label(&self) -> &str {
        ""
    }

    async fn read(self, cx: &Cx) -> Result<Self> {
        let Handle { client, region, .. } = Handle::open(cx, "", &self.region).await?;
        let request = client
            .get_random_password()
            .password_length(self.password_length)
            .set_exclude_characters(self.exclude_characters.clone())
            .set_exclude_lowercase(self.exclude_lowercase)
            .set_exclude_uppercase(self.exclude_uppercase)
            .set_exclude_numbers(self.exclude_numbers)
            .set_exclude_punctuation(self.exclude_punctuation)
            .set_include_space(self.include_space)
            .set_require_each_included_type(self.require_each_included_type);
        let reply = cx.read("secretsmanager:GetRandomPassword", || request.clone().send()).await?;
        Ok(Self {
            random_password: Secret::new(required(reply.random_password, "the password")?),
            region,
            ..self
        })
    }
}

model! {
    /// Has Secrets Manager generate a password, a new one on every read, that is stored in the state. The ephemeral
    /// resource of this name stores nothing.
    pub struct RandomPasswordData {
        /// The region.
        id: String = computed(),
        ..password: RandomPassword,
    }
}

impl Lookup for RandomPasswordData {
    type Provider = Aws;

    const NOUN: &'static str = RandomPassword::NOUN;

    fn label(&self) -> &str {
        ""
    }

    async fn read(self, cx: &Cx) -> Result<Self> {
        let password = self.password.read(cx).await?;
        Ok(Self { id: password.region.clone(), password })
    }
}
