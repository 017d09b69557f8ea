//! Reads an XML reply into the same tree as a JSON one.

use anyhow::{Context, bail, ensure};
use quick_xml::events::Event;
use serde_json::{Map, Value};

/// AWS's replies nest about ten deep.
const MAX_DEPTH: usize = 64;

/// An element whose end has not come yet.
#[derive(Default)]
struct Open {
    name: String,
    /// With its entities still escaped.
    text: String,
    children: Map<String, Value>,
}

/// The document as an object with one member, its root element.
///
/// An element with children becomes an object, in which each name holds a list. Any other element
/// becomes its text. Attributes and namespaces are left out.
pub fn parse(xml: &str) -> anyhow::Result<Value> {
    let mut reader = quick_xml::Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    let mut current = Open::default();
    let mut parents = Vec::new();
    loop {
        match reader.read_event()? {
            Event::Start(start) => {
                ensure!(parents.len() < MAX_DEPTH, "it nests too deeply");
                parents.push(std::mem::take(&mut current));
                current.name = String::from_utf8_lossy(start.local_name().as_ref()).into_owned();
            }
            Event::End(_) => {
                let parent = parents.pop().context("an element ends twice")?;
                let ended = std::mem::replace(&mut current, parent);
                current.adopt(ended)?;
            }
            Event::Text(text) => current.text += &text.decode()?,
            Event::GeneralRef(entity) => current.text += &format!("&{};", entity.decode()?),
            Event::CData(data) => current.text += &quick_xml::escape::escape(data.decode()?),
            Event::Eof if parents.is_empty() => return Ok(Value::Object(current.children)),
            Event::Eof => bail!("it is cut short"),
            _ => {}
        }
    }
}

impl Open {
    fn adopt(&mut self, child: Open) -> anyhow::Result<()> {
        let value = if child.children.is_empty() {
            Value::from(quick_xml::escape::unescape(child.text.trim())?)
        } else {
            Value::Object(child.children)
        };
        let siblings = self
            .children
            .entry(child.name)
            .or_insert(Value::Array(Vec::new()));
        if let Value::Array(siblings) = siblings {
            siblings.push(value);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::Node;

    #[test]
    fn lists_entities_and_indentation_are_read() {
        let xml = "<?xml version='1.0'?>\n<a xmlns='x'>\n <b><c>1 &amp; &#233;</c></b>\n \
                   <b><c><![CDATA[<2>]]></c></b><b/>\n</a>";
        let tree = parse(xml).unwrap();
        assert_eq!(Node(&tree).texts("a.b.c"), ["1 & é", "<2>"]);
    }

    #[test]
    fn half_a_reply_is_no_reply() {
        assert!(parse("<a><b>1</b>").is_err());
        assert!(parse(&"<a>".repeat(100_000)).is_err());
    }
}
