//! The calls that give settings and tags, and no values.

use serde_json::json;

use super::parameter::{Parameter, arn_of};
use super::{TAGS, paging};
use crate::model::{Reply, Request, Result, World, fail};

pub(super) fn describe(world: &World, request: &Request) -> Reply {
    let all = arn_of(request, "");
    let mut matching = Vec::new();
    for (arn, parameter) in world.parameters.by_arn.scan(request, &all, "") {
        let mut filters = request.list("ParameterFilters").iter();
        if filters
            .try_fold(true, |all, filter| matches(&request.within(filter), parameter).map(|it| all && it))?
        {
            matching.push((arn, parameter.metadata(parameter.latest())));
        }
    }
    let (page, token) = paging(10, 50).cursor(world, request)?.page(matching);
    Ok(json!({"Parameters": page, "NextToken": token}))
}

/// A filter's values are alternatives.
fn matches(filter: &Request, parameter: &Parameter) -> Result<bool> {
    let values = filter.texts("Values");
    if !(1..=50).contains(&values.len()) {
        return Err(filter.violation("values", "have length between 1 and 50"));
    }
    let any = |test: &dyn Fn(&str) -> bool| Ok(values.iter().any(|value| test(value)));
    match (filter.required("Key", 1..=132)?, filter.text("Option")) {
        ("Name", None | Some("Equals")) => any(&|name| name == parameter.name() || name == parameter.path()),
        ("Name", Some("BeginsWith")) => any(&|start| parameter.name().starts_with(start)),
        ("Path", option) => any(&|path| parameter.is_under(path, option == Some("Recursive"))),
        ("Type", None | Some("Equals")) => any(&|kind| parameter.latest().kind == kind),
        (key, _) => fail("InvalidFilterKey", format!("The stand-in does not model this filter on {key}.")),
    }
}

pub(super) fn tags(world: &World, request: &Request) -> Reply {
    Ok(json!({"TagList": world.any_order(TAGS.list(&Parameter::tagged(world, request)?.tags))}))
}
