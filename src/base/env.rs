//! Environment variables. Each can also be given as a file that `<NAME>_FILE` names.

use std::path::Path;

use secrecy::SecretString;

use super::diagnostic::Diagnostic;
use super::text;

/// Reads a variable that must never be printed.
pub fn secret(name: &str) -> Result<Option<SecretString>, Diagnostic> {
    Ok(variable_or_file(name)?.map(SecretString::from))
}

/// Reads a variable, or else the file that `<NAME>_FILE` names. Empty counts as unset.
pub fn variable_or_file(name: &str) -> Result<Option<String>, Diagnostic> {
    let variable = |name: &str| {
        std::env::var(name)
            .ok()
            .filter(|value| !value.trim().is_empty())
    };
    let file_variable = format!("{name}_FILE");
    let value = match (variable(name), variable(&file_variable)) {
        (Some(value), _) => value,
        (None, Some(file)) => {
            text::without_bom(&text::read(Path::new(&file), &file_variable)?).to_owned()
        }
        (None, None) => return Ok(None),
    };
    Ok(Some(value.trim_end().to_owned()).filter(|value| !value.is_empty()))
}
