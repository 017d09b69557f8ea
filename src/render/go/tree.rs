//! A parsed Go template.

use std::rc::Rc;

use super::functions::Callee;
use super::value::Value;
use crate::render::error::{Source, Span};

/// A file's body, or one `define` in it.
pub struct Template {
    pub source: Rc<Source>,
    pub body: Vec<Node>,
    /// How many variables it declares, `$` included.
    pub slots: usize,
}

impl Template {
    /// Go lets a template that holds only white space be defined again.
    pub fn is_blank(&self) -> bool {
        let is_blank = |node: &Node| matches!(node, Node::Text(span) if self.source.slice(*span).trim().is_empty());
        self.body.iter().all(is_blank)
    }
}

/// A variable, by its place among those of its template. `$` is the first.
#[derive(Clone, Copy)]
pub struct Slot(pub usize);

pub enum Node {
    Text(Span),
    Action(Pipeline),
    Control(Box<Control>),
    Call {
        name: Rc<str>,
        span: Span,
        argument: Option<Box<Pipeline>>,
    },
    Break,
    Continue,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Keyword {
    If,
    With,
    Range,
}

/// An `if`, `with` or `range`. Each `else if` or `else with` is a further branch, so that a long
/// chain does not count as nesting.
pub struct Control {
    pub keyword: Keyword,
    pub branches: Vec<(Pipeline, Vec<Node>)>,
    pub otherwise: Vec<Node>,
}

pub struct Pipeline {
    pub span: Span,
    pub variables: Vec<Slot>,
    pub commands: Vec<Command>,
}

pub struct Command {
    pub span: Span,
    pub head: Operand,
    pub arguments: Vec<Operand>,
}

/// A term and the fields that are read from it, as in `$service.ports.http`.
pub struct Operand {
    pub span: Span,
    pub term: Term,
    pub fields: Vec<Span>,
}

pub enum Term {
    Dot,
    Literal(Value),
    Variable(Slot),
    Function(Callee),
    Group(Box<Pipeline>),
}
