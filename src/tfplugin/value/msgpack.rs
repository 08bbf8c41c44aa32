//! Values as MessagePack, the form of calls and replies.

use std::collections::BTreeMap;

use rmp::Marker;
use rmp::decode;
use rmp::encode::{self, ByteBuf};
use serde_json::Value as Json;

use super::{Malformed, Type, Value, typing};

const WRONG: Malformed = Malformed("a value is cut short or has the wrong type");

/// The type bounds the depth, and the input bounds every length, so no input can exhaust the stack or run_state.
pub fn decode(mut bytes: &[u8], ty: &Type) -> Result<Value, Malformed> {
    let value = read(&mut bytes, ty)?;
    if bytes.is_empty() { Ok(value) } else { Err(Malformed("bytes follow the value")) }
}

fn read(input: &mut &[u8], ty: &Type) -> Result<Value, Malformed> {
    if let Some(absent) = read_absent(input)? {
        return Ok(absent);
    }
    Ok(match ty {
        Type::Bool => Value::Bool(decode::read_bool(input).map_err(|_| WRONG)?),
        Type::Number => Value::number(&read_decimal(input).ok_or(WRONG)?)?,
        Type::String => Value::String(read_string(input)?),
        Type::List(item) => Value::List(read_items(input, |input, _| read(input, item))?),
        Type::Set(item) => Value::set_of(read_items(input, |input, _| read(input, item))?),
        Type::Map(item) => Value::Map(read_members(input, |input, _| read(input, item))?),
        Type::Dynamic => {
            decode::read_array_len(input).ok().filter(|length| *length == 2).ok_or(WRONG)?;
            let length = decode::read_bin_len(input).map_err(|_| WRONG)?;
            // The parser limits the type's depth.
            let ty: Json = serde_json::from_slice(take(input, length)?).map_err(|_| typing::MISFIT)?;
            Value::Typed(ty.to_string(), Box::new(read_as(input, &ty)?))
        }
        Type::Object(attributes) => {
            let members = read_members(input, |input, name| {
                read(input, attributes.get(name).ok_or(Malformed("an object has an extra attribute"))?)
            })?;
            if members.len() != attributes.len() {
                return Err(Malformed("an object lacks an attribute"));
            }
            Value::Map(members)
        }
    })
}

/// A null or an unknown, which may stand in for a value of any type.
fn read_absent(input: &mut &[u8]) -> Result<Option<Value>, Malformed> {
    use Marker::{Ext8, Ext16, Ext32, FixExt1, FixExt2, FixExt4, FixExt8, FixExt16};
    match Marker::from_u8(*input.first().ok_or(WRONG)?) {
        Marker::Null => take(input, 1).map(|_| Some(Value::Null)),
        // Every extension is an unknown. Its payload only narrows what the value may become.
        FixExt1 | FixExt2 | FixExt4 | FixExt8 | FixExt16 | Ext8 | Ext16 | Ext32 => {
            let size = decode::read_ext_meta(input).map_err(|_| WRONG)?.size;
            take(input, size).map(|_| Some(Value::Unknown))
        }
        _ => Ok(None),
    }
}

/// The inside of a dynamic value.
fn read_as(input: &mut &[u8], ty: &Json) -> Result<Value, Malformed> {
    match (read_absent(input)?, typing::primitive(ty)) {
        (Some(absent), _) => Ok(absent),
        (None, Some(primitive)) => read(input, &primitive),
        _ if typing::is_sequence(ty) => {
            read_items(input, |input, index| read_as(input, typing::of_item(ty, index)?)).map(Value::List)
        }
        _ => read_members(input, |input, name| read_as(input, typing::of_member(ty, name)?)).map(Value::Map),
    }
}

fn take<'a>(input: &mut &'a [u8], length: u32) -> Result<&'a [u8], Malformed> {
    input.split_off(..length as usize).ok_or(WRONG)
}

fn read_string(input: &mut &[u8]) -> Result<String, Malformed> {
    let length = decode::read_str_len(input).map_err(|_| WRONG)?;
    String::from_utf8(take(input, length)?.to_vec()).map_err(|_| Malformed("a string is not UTF-8"))
}

fn read_decimal(input: &mut &[u8]) -> Option<String> {
    Some(match Marker::from_u8(*input.first()?) {
        Marker::F32 => decode::read_f32(input).ok()?.to_string(),
        Marker::F64 => decode::read_f64(input).ok()?.to_string(),
        Marker::FixStr(_) | Marker::Str8 | Marker::Str16 | Marker::Str32 => read_string(input).ok()?,
        _ => decode::read_int::<i128, _>(input).ok()?.to_string(),
    })
}

fn read_items(
    input: &mut &[u8],
    read_item: impl Fn(&mut &[u8], usize) -> Result<Value, Malformed>,
) -> Result<Vec<Value>, Malformed> {
    let length = decode::read_array_len(input).map_err(|_| WRONG)?;
    (0..length as usize).map(|index| read_item(input, index)).collect()
}

fn read_members(
    input: &mut &[u8],
    read_member: impl Fn(&mut &[u8], &str) -> Result<Value, Malformed>,
) -> Result<BTreeMap<String, Value>, Malformed> {
    let length = decode::read_map_len(input).map_err(|_| WRONG)?;
    (0..length)
        .map(|_| {
            let name = read_string(input)?;
            let member = read_member(input, &name)?;
            Ok((name, member))
        })
        .collect()
}

pub fn encode(value: &Value) -> Vec<u8> {
    let mut output = ByteBuf::new();
    write(&mut output, value);
    output.into_vec()
}

fn write(output: &mut ByteBuf, value: &Value) {
    // A `ByteBuf` cannot fail, and gRPC's size limit keeps lengths far below `u32::MAX`.
    match value {
        Value::Null => _ = encode::write_nil(output),
        Value::Unknown => output.as_mut_vec().extend([0xd4, 0, 0]),
        Value::Bool(flag) => _ = encode::write_bool(output, *flag),
        Value::Integer(number) => _ = encode::write_sint(output, *number),
        Value::Decimal(text) | Value::String(text) => _ = encode::write_str(output, text),
        Value::Typed(ty, value) => {
            _ = encode::write_array_len(output, 2);
            _ = encode::write_bin(output, ty.as_bytes());
            write(output, value);
        }
        Value::List(items) => {
            _ = encode::write_array_len(output, items.len() as u32);
            items.iter().for_each(|item| write(output, item));
        }
        Value::Map(members) => {
            _ = encode::write_map_len(output, members.len() as u32);
            for (name, member) in members {
                _ = encode::write_str(output, name);
                write(output, member);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn every_type() -> Type {
        let inner = Type::Object([("n", Type::Number), ("b", Type::Bool)].into());
        let map = Type::Map(Box::new(Type::String));
        Type::Object([("l", Type::List(Box::new(map))), ("s", Type::Set(Box::new(inner)))].into())
    }

    #[test]
    fn numbers_arrive_in_three_forms() {
        let seven_as_float = [&[0xcb][..], &7.0_f64.to_be_bytes()].concat();
        for bytes in [&[7][..], &seven_as_float, b"\xa17"] {
            assert_eq!(decode(bytes, &Type::Number), Ok(Value::Integer(7)));
        }
        assert_eq!(decode(b"\xa30.1", &Type::Number), Ok(Value::Decimal("0.1".into())));
    }

    #[test]
    fn any_extension_is_unknown() {
        let not_null = [0xc7, 3, 12, 0x81, 1, 0xc2];
        assert_eq!(decode(&not_null, &Type::String), Ok(Value::Unknown));
        assert_eq!(decode(&encode(&Value::Unknown), &every_type()), Ok(Value::Unknown));
    }

    #[test]
    fn sets_ignore_order_and_keep_their_unknowns_apart() {
        let set = Type::Set(Box::new(Type::Number));
        assert_eq!(decode(&[0x93, 2, 1, 2], &set), decode(&[0x92, 1, 2], &set));
        assert_eq!(decode(&[0x92, 0xd4, 0, 0, 0xd4, 0, 0], &set).unwrap().items().len(), 2);
    }

    #[test]
    fn a_dynamic_value_is_the_same_in_a_call_and_in_stored_state() {
        let ty = r#"["object",{"a":["tuple",["number","string"]],"b":"dynamic"}]"#;
        let header = [0x92, 0xc4, u8::try_from(ty.len()).unwrap()];
        let bytes = [&header, ty.as_bytes(), b"\x82\xa1a\x92\xa90.0000001\xa17\xa1b\xc0"].concat();
        let value = decode(&bytes, &Type::Dynamic).unwrap();
        assert_eq!(encode(&value), bytes);
        let stored = format!(r#"{{"value":{{"a":[0.0000001,"7"],"b":null}},"type":{ty}}}"#);
        assert_eq!(super::super::json::decode(stored.as_bytes(), &Type::Dynamic), Ok(value));
        assert!((1..bytes.len()).all(|length| decode(&bytes[..length], &Type::Dynamic).is_err()));
    }

    #[test]
    fn a_huge_claimed_length_is_refused_without_allocating() {
        assert!(decode(&[0xdd, 0xff, 0xff, 0xff, 0xff], &Type::List(Box::new(Type::Bool))).is_err());
        assert!(decode(&[0xdb, 0xff, 0xff, 0xff, 0xff], &Type::String).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 4096, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn arbitrary_bytes_are_refused_or_round_trip(bytes in prop::collection::vec(any::<u8>(), 0..12)) {
            for ty in [Type::Number, Type::String, Type::Set(Box::new(Type::Number)), every_type()] {
                for value in [decode(&bytes, &ty), super::super::json::decode(&bytes, &ty)].into_iter().flatten() {
                    prop_assert_eq!(decode(&encode(&value), &ty), Ok(value));
                }
            }
        }

        #[test]
        fn a_damaged_value_is_refused_or_round_trips(position in 0..22_usize, byte in any::<u8>()) {
            let mut bytes = b"\x82\xa1l\x91\x81\xa1k\xa1v\xa1s\x91\x82\xa1b\xc3\xa1n\xcd\x01\x00".to_vec();
            prop_assert!(decode(&bytes, &every_type()).is_ok());
            match bytes.get_mut(position) {
                Some(slot) => *slot = byte,
                None => bytes.push(byte),
            }
            if let Ok(value) = decode(&bytes, &every_type()) {
                prop_assert_eq!(decode(&encode(&value), &every_type()), Ok(value));
            }
        }
    }
}
