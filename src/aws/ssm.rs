//! Parameters. Nothing is ever decrypted, and a SecureString's cipher text is dropped here.

use aws_sdk_ssm as sdk;
use sdk::types::{Parameter, ParameterType};

use super::call::{Caller, Class, Failure, send};
use super::reader::fields;
use crate::lookup::Resource;

/// The most names that GetParameters takes.
const BATCH: usize = 10;

pub async fn get(
    caller: &Caller<'_>,
    action: &str,
    names: &[String],
) -> Result<Vec<Resource>, Failure> {
    let client = caller
        .clients
        .ssm
        .get_or_init(|| sdk::Client::new(&caller.clients.config));
    let (mut all, mut left) = (Vec::new(), names.chunks(BATCH).collect::<Vec<_>>());
    while let Some(names) = left.pop() {
        match send!(
            caller,
            sdk,
            action,
            client.get_parameters().set_names(Some(names.to_vec()))
        ) {
            Ok(answer) => all.extend(names.iter().filter_map(|name| {
                let found = answer
                    .parameters()
                    .iter()
                    .find(|found| answers(found, name))?;
                let plain = matches!(
                    found.r#type(),
                    Some(ParameterType::String | ParameterType::StringList)
                );
                Some(Resource {
                    id: name.clone(),
                    names: vec![name.clone()],
                    fields: fields([("value", found.value().filter(|_| plain))]),
                    ..Resource::default()
                })
            })),
            // A name that SSM cannot take fails its whole batch. Alone, it is one that does not exist.
            Err(failure)
                if failure.class == Class::Refused && failure.code.starts_with("Validation") =>
            {
                left.extend(names.chunks(1).filter(|_| names.len() > 1));
            }
            Err(failure) => return Err(failure),
        }
    }
    Ok(all)
}

/// SSM gives the name and the `:version` or `:label` apart.
fn answers(found: &Parameter, asked: &str) -> bool {
    let bare = asked.strip_suffix(found.selector().unwrap_or_default());
    bare.is_some() && (bare == found.name() || bare == found.arn())
}
