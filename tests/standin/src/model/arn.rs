//! Amazon Resource Names.

use std::fmt;

#[derive(Clone, Copy)]
pub(crate) struct Arn<'a> {
    pub partition: &'a str,
    pub service: &'a str,
    pub region: &'a str,
    pub account: &'a str,
    pub resource: &'a str,
}

impl<'a> Arn<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut parts = text.strip_prefix("arn:")?.splitn(5, ':');
        Some(Self {
            partition: parts.next()?,
            service: parts.next()?,
            region: parts.next()?,
            account: parts.next()?,
            resource: parts.next()?,
        })
    }

    pub fn partition_of(region: &str) -> &'static str {
        const PREFIXES: [(&str, &str); 7] = [
            ("cn-", "aws-cn"),
            ("us-gov-", "aws-us-gov"),
            ("eusc-", "aws-eusc"),
            ("us-iso-", "aws-iso"),
            ("us-isob-", "aws-iso-b"),
            ("eu-isoe-", "aws-iso-e"),
            ("us-isof-", "aws-iso-f"),
        ];
        PREFIXES.iter().find(|(prefix, _)| region.starts_with(prefix)).map_or("aws", |(_, name)| name)
    }

    /// The ARN of an account, in the partition of `region`.
    pub fn root(region: &str, account: &str) -> String {
        format!("arn:{}:iam::{account}:root", Self::partition_of(region))
    }

    /// The ARN of the same resource's twin in another region.
    pub fn moved(arn: &str, region: &str) -> String {
        Arn::parse(arn).map_or_else(String::new, |arn| Arn { region, ..arn }.to_string())
    }

    pub fn region_of(arn: &str) -> &str {
        Arn::parse(arn).map_or("", |arn| arn.region)
    }
}

impl fmt::Display for Arn<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "arn:{}:{}:{}:{}:{}",
            self.partition, self.service, self.region, self.account, self.resource
        )
    }
}
