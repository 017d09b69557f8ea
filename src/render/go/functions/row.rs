//! How a table describes a function, and helpers for reading its arguments.

use crate::render::error::{TemplateError, fail};
use crate::render::go::state::Interpreter;
use crate::render::go::value::Value;

pub type Outcome = Result<Value, TemplateError>;
pub type Body = fn(&mut dyn Interpreter, &[Value]) -> Outcome;

/// A function's names, its arguments, and its body. `[NAME]` is optional and `NAME...` repeats.
/// The body is called only with a number of arguments that fits, a piped value last.
pub type Row = (&'static str, &'static str, Body);

/// The piped value, and the arguments before it.
pub fn last(arguments: &[Value]) -> (&Value, &[Value]) {
    const NIL: &Value = &Value::Nil;
    arguments.split_last().unwrap_or((NIL, &[]))
}

pub fn each(values: &[Value], convert: impl Fn(&Value) -> Outcome) -> Outcome {
    Ok(Value::List(
        values.iter().map(convert).collect::<Result<_, _>>()?,
    ))
}

/// An argument that cannot be negative.
pub fn count(value: &Value) -> Result<usize, TemplateError> {
    usize::try_from(value.int()?).or_else(|_| fail!("`{value}` is negative"))
}
