//! Runs a parsed Go template.

use std::cell::OnceCell;
use std::fmt::Write;
use std::rc::Rc;

use super::functions::Callee;
use super::parse::{Definitions, parse};
use super::partials::Partials;
use super::state::{Interpreter, State};
use super::tree::{Command, Control, Keyword, Node, Operand, Pipeline, Template, Term};
use super::value::{Entries, Value};
use crate::render::error::{Source, Span, TemplateError, did_you_mean, fail};
use crate::render::limits;
use crate::workspace::gomplate::MissingKey;

/// The rendering of one template, with everything that it calls.
pub struct Run<'a> {
    pub state: &'a mut State,
    partials: &'a OnceCell<Partials>,
    /// The templates that this file has defined so far.
    definitions: Definitions,
    depth: usize,
    out: String,
}

/// The variables of one running template.
struct Frame<'a> {
    source: &'a Rc<Source>,
    variables: Vec<Value>,
}

/// What follows a node: the next one, or a jump in the enclosing `range`.
#[derive(PartialEq)]
enum Flow {
    Next,
    Break,
    Continue,
}

impl Interpreter for Run<'_> {
    fn state(&mut self) -> &mut State {
        self.state
    }

    fn run_named(&mut self, name: &str, dot: Value) -> Result<String, TemplateError> {
        let template = self.find(name)?;
        self.capture(&template, dot)
    }

    fn run_text(
        &mut self,
        name: Option<&str>,
        text: &Rc<Source>,
        dot: Value,
    ) -> Result<String, TemplateError> {
        let template = self.load(name, text)?;
        self.capture(&template, dot)
    }
}

impl<'a> Run<'a> {
    pub fn new(state: &'a mut State, partials: &'a OnceCell<Partials>) -> Self {
        Self {
            state,
            partials,
            definitions: Definitions::default(),
            depth: 0,
            out: String::new(),
        }
    }

    /// Parses a text, keeping what it defines, and the text itself if it has a name.
    pub fn load(
        &mut self,
        name: Option<&str>,
        source: &Rc<Source>,
    ) -> Result<Rc<Template>, TemplateError> {
        let (template, definitions) = parse(source, &self.state.gomplate)?;
        self.definitions.extend(definitions);
        self.definitions
            .extend(name.map(|name| (name.into(), template.clone())));
        Ok(template)
    }

    /// The template of this name. As in gomplate, a partial's definition wins over the file's own.
    fn find(&self, name: &str) -> Result<Rc<Template>, TemplateError> {
        let partials = self
            .partials
            .get_or_init(|| Partials::load(&self.state.gomplate, &self.state.files));
        if let Some(found) = partials
            .definitions
            .get(name)
            .or(self.definitions.get(name))
        {
            return Ok(found.clone());
        }
        if let Some(broken) = partials
            .broken
            .get(name)
            .or(partials.broken.values().next())
        {
            return Err(broken.clone());
        }
        let names = partials.definitions.keys().chain(self.definitions.keys());
        let help = did_you_mean(name, names.map(|name| &**name)).unwrap_or_else(|| {
            "`define` it, or list its file under `templates` in .gomplate.yaml".to_owned()
        });
        Err(TemplateError::new(format!("there is no template `{name}`")).help(help))
    }

    /// Runs a template, and returns what it wrote.
    pub fn capture(&mut self, template: &Template, dot: Value) -> Result<String, TemplateError> {
        let outer = std::mem::take(&mut self.out);
        let outcome = self.template(template, dot);
        let text = std::mem::replace(&mut self.out, outer);
        outcome.map(|()| text)
    }

    fn template(&mut self, template: &Template, dot: Value) -> Result<(), TemplateError> {
        if self.depth == limits::CALL_DEPTH {
            let message = format!(
                "templates call each other more than {} deep",
                limits::CALL_DEPTH
            );
            return Err(TemplateError::new(message)
                .help("a template that calls itself needs an `if` that stops it"));
        }
        let mut variables = vec![dot.clone()];
        variables.resize(template.slots, Value::Nil);
        self.depth += 1;
        let outcome = self.nodes(
            &template.body,
            &mut Frame {
                source: &template.source,
                variables,
            },
            &dot,
        );
        self.depth -= 1;
        outcome.map(drop)
    }

    fn nodes(
        &mut self,
        nodes: &[Node],
        frame: &mut Frame,
        dot: &Value,
    ) -> Result<Flow, TemplateError> {
        for node in nodes {
            match node {
                Node::Text(span) => self.write(frame.source.slice(*span), frame, *span)?,
                Node::Action(pipeline) => match self.pipeline(pipeline, frame, dot)? {
                    _ if !pipeline.variables.is_empty() => {}
                    Value::Nil => self.write("<no value>", frame, pipeline.span)?,
                    value => self.write(value, frame, pipeline.span)?,
                },
                Node::Control(control) => match self.control(control, frame, dot)? {
                    Flow::Next => {}
                    jump => return Ok(jump),
                },
                Node::Call {
                    name,
                    span,
                    argument,
                } => {
                    let argument = argument
                        .as_ref()
                        .map(|pipeline| self.pipeline(pipeline, frame, dot));
                    let argument = argument.transpose()?.unwrap_or_default();
                    self.enter(frame, *span);
                    self.find(name)
                        .and_then(|template| self.template(&template, argument))
                        .map_err(|error| error.at(frame.source, *span))?;
                }
                Node::Break => return Ok(Flow::Break),
                Node::Continue => return Ok(Flow::Continue),
            }
        }
        Ok(Flow::Next)
    }

    /// Records where the call that is about to run stands.
    fn enter(&mut self, frame: &Frame, span: Span) {
        if frame.source.path.is_some() {
            self.state.place = (frame.source.clone(), span.start);
        }
    }

    fn write(
        &mut self,
        text: impl std::fmt::Display,
        frame: &Frame,
        span: Span,
    ) -> Result<(), TemplateError> {
        let _ = write!(self.out, "{text}");
        limits::check_output(self.out.len()).map_err(|error| error.at(frame.source, span))
    }

    fn control(
        &mut self,
        control: &Control,
        frame: &mut Frame,
        dot: &Value,
    ) -> Result<Flow, TemplateError> {
        for (pipeline, body) in &control.branches {
            let value = self.pipeline(pipeline, frame, dot)?;
            match control.keyword {
                Keyword::If if value.is_true() => return self.nodes(body, frame, dot),
                Keyword::With if value.is_true() => return self.nodes(body, frame, &value),
                Keyword::Range if self.range(&value, pipeline, body, frame)? > 0 => {
                    return Ok(Flow::Next);
                }
                _ => {}
            }
        }
        Ok(match self.nodes(&control.otherwise, frame, dot)? {
            // In Go, a `range` catches a `break` in its own `else`.
            Flow::Break if control.keyword == Keyword::Range => Flow::Next,
            flow => flow,
        })
    }

    /// Runs the body of a `range` for each item, and returns how often it ran.
    fn range(
        &mut self,
        over: &Value,
        pipeline: &Pipeline,
        body: &[Node],
        frame: &mut Frame,
    ) -> Result<usize, TemplateError> {
        let pairs = pairs(over, pipeline.variables.len())
            .map_err(|error| error.at(frame.source, pipeline.span))?;
        let mut rounds = 0;
        for (key, item) in pairs {
            rounds += 1;
            for (slot, value) in pipeline.variables.iter().rev().zip([item.clone(), key]) {
                frame.variables[slot.0] = value;
            }
            if self.nodes(body, frame, &item)? == Flow::Break {
                break;
            }
        }
        Ok(rounds)
    }

    fn pipeline(
        &mut self,
        pipeline: &Pipeline,
        frame: &mut Frame,
        dot: &Value,
    ) -> Result<Value, TemplateError> {
        let mut piped = None;
        for command in &pipeline.commands {
            let value = self.command(command, piped, frame, dot);
            piped = Some(value.map_err(|error| error.at(frame.source, command.span))?);
        }
        let value = piped.unwrap_or_default();
        for slot in &pipeline.variables {
            frame.variables[slot.0] = value.clone();
        }
        Ok(value)
    }

    fn command(
        &mut self,
        command: &Command,
        piped: Option<Value>,
        frame: &mut Frame,
        dot: &Value,
    ) -> Result<Value, TemplateError> {
        let Command {
            head, arguments, ..
        } = command;
        match &head.term {
            Term::Function(callee) if head.fields.is_empty() => {
                let decides = callee.short_circuits_on();
                let mut values = Vec::with_capacity(arguments.len() + 1);
                for argument in arguments {
                    let value = self.operand(argument, frame, dot)?;
                    if decides == Some(value.is_true()) {
                        return Ok(value);
                    }
                    values.push(value);
                }
                values.extend(piped);
                self.call(callee, &values, frame, head.span)
            }
            Term::Literal(Value::Nil) => fail!("`nil` can only be an argument"),
            _ if arguments.is_empty() && piped.is_none() => self.operand(head, frame, dot),
            _ => {
                // In `time.Now.Format "2006"`, the news is that `time.Now` is refused.
                if matches!(head.term, Term::Function(_) | Term::Group(_)) {
                    self.operand(head, frame, dot)?;
                }
                let message = format!(
                    "`{}` is not a function, so it takes no arguments",
                    frame.source.slice(head.span)
                );
                Err(TemplateError::new(message).help("the function comes first, as in `eq .a .b`"))
            }
        }
    }

    fn call(
        &mut self,
        callee: &Callee,
        arguments: &[Value],
        frame: &Frame,
        span: Span,
    ) -> Result<Value, TemplateError> {
        self.enter(frame, span);
        callee.call(self, arguments)
    }

    fn operand(
        &mut self,
        operand: &Operand,
        frame: &mut Frame,
        dot: &Value,
    ) -> Result<Value, TemplateError> {
        let source = frame.source;
        let mut value = match &operand.term {
            Term::Dot => dot.clone(),
            Term::Literal(value) => value.clone(),
            Term::Variable(slot) => frame.variables[slot.0].clone(),
            Term::Group(pipeline) => self.pipeline(pipeline, frame, dot)?,
            Term::Function(callee) => self
                .call(callee, &[], frame, operand.span)
                .map_err(|error| error.at(source, operand.span))?,
        };
        let missing = self.state.gomplate.missing_key;
        if value == Value::Nil && missing != MissingKey::Error {
            return Ok(value);
        }
        for field in &operand.fields {
            let key = &source.slice(*field)[1..];
            let parent = || source.slice(Span::new(operand.span.start, field.start));
            let Value::Map(entries) = &value else {
                let message = format!("cannot read `{key}` from {}", value.described());
                return Err(TemplateError::new(message)
                    .help("only a map has keys; inside `range` and `with`, `$` is the outer `.`")
                    .at(source, *field));
            };
            let found = entries.borrow().get(key).cloned();
            value = match (found, missing) {
                (Some(found), _) => found,
                (None, MissingKey::Zero) => Value::Nil,
                (None, MissingKey::NoValue) => return Ok(Value::Nil),
                (None, MissingKey::Error) => {
                    return Err(no_such_key(parent(), key, &entries.borrow()).at(source, *field));
                }
            };
        }
        Ok(value)
    }
}

type Pairs<'a> = Box<dyn Iterator<Item = (Value, Value)> + 'a>;

/// The keys and items that a `range` visits.
fn pairs(over: &Value, variables: usize) -> Result<Pairs<'_>, TemplateError> {
    let indexes = (0_i64..).map(Value::Int);
    Ok(match over {
        Value::Nil => Box::new(std::iter::empty()),
        Value::Int(_) if variables > 1 => fail!("a `range` over an integer has only one variable"),
        Value::Int(count) => Box::new(indexes.zip((0..*count).map(Value::Int))),
        Value::Bytes(bytes) => Box::new(indexes.zip(bytes.iter().map(|&byte| byte.into()))),
        Value::List(items) => Box::new(indexes.zip(items.iter().cloned())),
        Value::Map(entries) => Box::new(
            entries
                .borrow()
                .clone()
                .into_iter()
                .map(|(key, item)| (key.into(), item)),
        ),
        other => {
            let message = format!("cannot range over {}", other.described());
            return Err(
                TemplateError::new(message).help("`range` takes a list, a map or an integer")
            );
        }
    })
}

fn no_such_key(parent: &str, key: &str, entries: &Entries) -> TemplateError {
    let parent = if parent.is_empty() { "." } else { parent };
    let help = did_you_mean(key, entries.keys().map(|key| &**key)).unwrap_or_else(|| match parent
        .trim_start_matches('$')
    {
        ".Env" => format!(
            "`.Env` holds `vars`, never the process environment: add `{key}` to `vars` in \
             .arnsync.yaml"
        ),
        ".vars" => format!(
            "add `{key}` to `vars` in .arnsync.yaml, or write `index {parent} \"{key}\" | default \
             VALUE`"
        ),
        _ => format!(
            "for a key that may be absent, write `index {parent} \"{key}\" | default VALUE`"
        ),
    });
    TemplateError::new(format!("`{parent}` has no key `{key}`")).help(help)
}
