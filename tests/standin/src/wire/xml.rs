//! Replies of the two query protocols, written from JSON values.

use serde_json::{Value, json};

use crate::model::Reply;

pub(super) fn query_reply(operation: &str, reply: &Reply, request_id: &str) -> String {
    match reply {
        Ok(output) => {
            // The SDKs expect the result before the metadata.
            let mut xml = format!("<{operation}Response>");
            write(&mut xml, &format!("{operation}Result"), output, "member");
            write(&mut xml, "ResponseMetadata", &json!({"RequestId": request_id}), "member");
            xml + &format!("</{operation}Response>")
        }
        Err(error) => {
            let side = if error.status().is_server_error() { "Receiver" } else { "Sender" };
            let error = json!({"Type": side, "Code": error.code, "Message": error.message});
            document("ErrorResponse", &json!({"Error": error, "RequestId": request_id}))
        }
    }
}

pub(super) fn ec2_reply(operation: &str, reply: &Reply, request_id: &str) -> String {
    match reply {
        Ok(output) => {
            let mut xml = format!("<{operation}Response><requestId>{request_id}</requestId>");
            write_content(&mut xml, output, "item");
            xml + &format!("</{operation}Response>")
        }
        Err(error) => {
            let error = json!({"Code": error.code, "Message": error.message});
            document("Response", &json!({"Errors": {"Error": error}, "RequestID": request_id}))
        }
    }
}

fn document(root: &str, content: &Value) -> String {
    let mut xml = String::new();
    write(&mut xml, root, content, "member");
    xml
}

fn write(xml: &mut String, element: &str, content: &Value, list_item: &str) {
    xml.extend(["<", element, ">"]);
    write_content(xml, content, list_item);
    xml.extend(["</", element, ">"]);
}

fn write_content(xml: &mut String, content: &Value, list_item: &str) {
    match content {
        Value::Object(members) => {
            members.iter().for_each(|(name, member)| write(xml, name, member, list_item))
        }
        Value::Array(items) => items.iter().for_each(|item| write(xml, list_item, item, list_item)),
        Value::String(text) => *xml += &text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
        scalar => *xml += &scalar.to_string(),
    }
}
