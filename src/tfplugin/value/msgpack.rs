//! Values as MessagePack, the form of calls and replies.

use std::collections::BTreeMap;

use rmp::Marker;
use rmp::decode;
use rmp::encode::{self, ByteBuf};

use super::{Malformed, Type, Value};

const WRONG: Malformed = Malformed("a value is cut short or has the wrong type");

/// The type bounds the depth, and the input bounds every length, so no input can exhaust the stack or memory.
pub fn decode(mut bytes: &[u8], ty: &Type) -> Result<Value, Malformed> {
    let value = read(&mut bytes, ty)?;
    if bytes.is_empty() { Ok(value) } else { Err(Malformed("bytes follow the value")) }
}

fn read(input: &mut &[u8], ty: &Type) -> Result<Value, Malformed> {
    use Marker::{Ext8, Ext16, Ext32, FixExt1, FixExt2, FixExt4, FixExt8, FixExt16};
    let marker = Marker::from_u8(*input.first().ok_or(WRONG)?);
    Ok(match (marker, ty) {
        (Marker::Null, _) => take(input, 1).map(|_| Value::Null)?,
        // Every extension is an unknown. Its payload only narrows what the value may become.
        (FixExt1 | FixExt2 | FixExt4 | FixExt8 | FixExt16 | Ext8 | Ext16 | Ext32, _) => {
            let size = decode::read_ext_meta(input).map_err(|_| WRONG)?.size;
            take(input, size).map(|_| Value::Unknown)?
        }
        (_, Type::Bool) => Value::Bool(decode::read_bool(input).map_err(|_| WRONG)?),
        (_, Type::Number) => Value::number(&read_decimal(input, marker).ok_or(WRONG)?)?,
        (_, Type::String) => Value::String(read_string(input)?),
        (_, Type::List(item)) => Value::List(read_items(input, item)?),
        (_, Type::Set(item)) => Value::set_of(read_items(input, item)?),
        (_, Type::Map(item)) => Value::Map(read_members(input, |_| Some(item))?),
        (_, Type::Object(attributes)) => {
            let members = read_members(input, |name| attributes.get(name))?;
            if members.len() != attributes.len() {
                return Err(Malformed("an object lacks an attribute"));
            }
            Value::Map(members)
        }
    })
}

fn take<'a>(input: &mut &'a [u8], length: u32) -> Result<&'a [u8], Malformed> {
    input.split_off(..length as usize).ok_or(WRONG)
}

fn read_string(input: &mut &[u8]) -> Result<String, Malformed> {
    let length = decode::read_str_len(input).map_err(|_| WRONG)?;
    String::from_utf8(take(input, length)?.to_vec()).map_err(|_| Malformed("a string is not UTF-8"))
}

fn read_decimal(input: &mut &[u8], marker: Marker) -> Option<String> {
    Some(match marker {
        Marker::F32 => decode::read_f32(input).ok()?.to_string(),
        Marker::F64 => decode::read_f64(input).ok()?.to_string(),
        Marker::FixStr(_) | Marker::Str8 | Marker::Str16 | Marker::Str32 => read_string(input).ok()?,
        _ => decode::read_int::<i128, _>(input).ok()?.to_string(),
    })
}

fn read_items(input: &mut &[u8], item: &Type) -> Result<Vec<Value>, Malformed> {
    let length = decode::read_array_len(input).map_err(|_| WRONG)?;
    (0..length).map(|_| read(input, item)).collect()
}

fn read_members<'t>(
    input: &mut &[u8],
    type_of: impl Fn(&str) -> Option<&'t Type>,
) -> Result<BTreeMap<String, Value>, Malformed> {
    let length = decode::read_map_len(input).map_err(|_| WRONG)?;
    (0..length)
        .map(|_| {
            let name = read_string(input)?;
            let member = read(input, type_of(&name).ok_or(Malformed("an object has an extra attribute"))?)?;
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
