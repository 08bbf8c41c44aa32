//! A policy as an attribute: checked at validate, and compared by meaning.

use crate::policy::{Document, Target};
use crate::tfplugin::schema::Rule;
use crate::tfplugin::{Attr, Diagnostic, Result, text};

pub trait PolicyText: Attr + std::ops::Deref<Target = str> + for<'a> From<&'a str> {
    const TARGET: Target;

    /// Whether it stands for no policy at all.
    fn is_none(&self) -> bool {
        self.is_empty() || (Self::TARGET == Target::Secret && is_empty_object(self))
    }

    fn document(&self) -> Result<Document> {
        Document::parse_for(Self::TARGET, self)
            .map_err(|problem| Diagnostic::error("Invalid policy", problem.to_string()))
    }
}

macro_rules! policy_text {
    ($(#[$meta:meta])* $name:ident, $target:expr) => {
        text! {
            $(#[$meta])*
            pub struct $name {
                fn equivalent(&self, other: &Self) -> bool {
                    (self.is_none() && other.is_none()) || mean_the_same(self, other)
                }

                fn rules() -> Vec<Rule> {
                    vec![Rule::Text(|text| match Self::from(text) {
                        policy if policy.is_none() && !text.is_empty() => Ok(()),
                        policy => policy.document().map(drop).map_err(|error| error.detail),
                    })]
                }
            }
        }

        impl PolicyText for $name {
            const TARGET: Target = $target;
        }
    };
}
policy_text!(
    /// A KMS key policy.
    KeyPolicy,
    Target::KmsKey
);
policy_text!(
    /// A secret's resource policy. `{}` stands for none.
    SecretPolicy,
    Target::Secret
);

fn is_empty_object(text: &str) -> bool {
    text.chars().filter(|letter| !letter.is_whitespace()).eq("{}".chars())
}

pub fn mean_the_same(a: &str, b: &str) -> bool {
    a == b || matches!((Document::parse(a), Document::parse(b)), (Ok(a), Ok(b)) if a.equivalent(&b))
}

/// How `stored` differs from `wanted`, as a clause.
pub fn explain(wanted: &str, stored: &str) -> String {
    match (Document::parse(wanted), Document::parse(stored)) {
        (Ok(wanted), Ok(stored)) => {
            wanted.differences(&stored).iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
        }
        _ if stored.is_empty() => "there is no policy".to_owned(),
        (Err(problem), _) | (_, Err(problem)) => format!("they cannot be compared: {problem}"),
    }
}
