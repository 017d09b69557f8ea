//! gomplate's `math`. Integers stay integers until a decimal joins them.

use super::row::{Outcome, Row};
use crate::render::error::fail;
use crate::render::go::value::Value;

pub const TABLE: &[Row] = &[
    ("math.Add add", "NUMBER...", |_, a| {
        fold(a, i64::wrapping_add, |a, b| a + b)
    }),
    ("math.Sub sub", "A B", |_, a| {
        fold(a, i64::wrapping_sub, |a, b| a - b)
    }),
    ("math.Mul mul", "NUMBER...", |_, a| {
        fold(a, i64::wrapping_mul, |a, b| a * b)
    }),
    ("math.Max", "NUMBER...", |_, a| fold(a, i64::max, f64::max)),
    ("math.Min", "NUMBER...", |_, a| fold(a, i64::min, f64::min)),
    ("math.Div div", "A B", |_, a| match a[1].float()? {
        0.0 => fail!("division by 0"),
        divisor => Ok((a[0].float()? / divisor).into()),
    }),
    ("math.Rem rem", "A B", |_, a| match a[1].int()? {
        0 => fail!("division by 0"),
        divisor => Ok(a[0].int()?.wrapping_rem(divisor).into()),
    }),
    ("math.Pow pow", "BASE EXPONENT", |_, a| {
        let power = a[0].float()?.powf(a[1].float()?);
        Ok(if is_float(&a[0]) {
            power.into()
        } else {
            (power as i64).into()
        })
    }),
    ("math.Abs", "NUMBER", |_, a| {
        Ok(if is_int(&a[0]) {
            a[0].int()?.wrapping_abs().into()
        } else {
            a[0].float()?.abs().into()
        })
    }),
    ("math.Ceil", "NUMBER", |_, a| {
        Ok(a[0].float()?.ceil().into())
    }),
    ("math.Floor", "NUMBER", |_, a| {
        Ok(a[0].float()?.floor().into())
    }),
    ("math.Round", "NUMBER", |_, a| {
        Ok(a[0].float()?.round().into())
    }),
    ("math.IsInt", "VALUE", |_, a| Ok(is_int(&a[0]).into())),
    ("math.IsFloat", "VALUE", |_, a| Ok(is_float(&a[0]).into())),
    ("math.IsNum", "VALUE", |_, a| {
        Ok((is_int(&a[0]) || is_float(&a[0])).into())
    }),
    ("math.Seq seq", "[START] END [STEP]", |_, a| match a {
        [end] => Ok(sequence(1, end.int()?, 1)),
        _ => Ok(sequence(
            a[0].int()?,
            a[1].int()?,
            a.get(2).map_or(Ok(1), Value::int)?,
        )),
    }),
];

fn is_int(value: &Value) -> bool {
    !matches!(value, Value::Bool(_)) && matches!(value.number(), Some(Value::Int(_)))
}

fn is_float(value: &Value) -> bool {
    matches!(value.number(), Some(Value::Float(_)))
}

fn fold(numbers: &[Value], ints: fn(i64, i64) -> i64, floats: fn(f64, f64) -> f64) -> Outcome {
    let first = &numbers[0];
    let mut rest = numbers[1..].iter();
    if numbers.iter().any(is_float) {
        rest.try_fold(first.float()?, |total, next| {
            Ok(floats(total, next.float()?))
        })
        .map(Value::Float)
    } else {
        rest.try_fold(first.int()?, |total, next| Ok(ints(total, next.int()?)))
            .map(Value::Int)
    }
}

/// Counts towards `end` whatever the sign of `step`, and includes both ends.
fn sequence(start: i64, end: i64, step: i64) -> Value {
    let length = start
        .abs_diff(end)
        .checked_div(step.unsigned_abs())
        .map_or(0, |steps| steps.saturating_add(1));
    let step = if end < start {
        step.wrapping_abs().wrapping_neg()
    } else {
        step.wrapping_abs()
    };
    Value::list((0..length).map(|index| start.wrapping_add(step.wrapping_mul(index as i64))))
}
