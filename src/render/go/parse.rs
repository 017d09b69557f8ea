//! Go's template grammar.

use std::collections::{BTreeMap, HashMap};
use std::iter::Peekable;
use std::rc::Rc;
use std::vec::IntoIter;

use super::functions::{self, Callee};
use super::lex::{Item, Kind, Lexer, Token};
use super::tree::{Command, Control, Keyword, Node, Operand, Pipeline, Slot, Template, Term};
use super::value::Value;
use crate::render::error::{Source, Span, TemplateError, did_you_mean};
use crate::render::limits;
use crate::workspace::gomplate::Gomplate;

pub type Definitions = BTreeMap<Rc<str>, Rc<Template>>;

/// Parses a file into its body and the templates that it defines.
pub fn parse(
    source: &Rc<Source>,
    gomplate: &Gomplate,
) -> Result<(Rc<Template>, Definitions), TemplateError> {
    let mut parser = Parser {
        source,
        gomplate,
        lexer: Lexer::new(source, gomplate.delimiters()),
        action: Span::default(),
        tokens: Vec::new().into_iter().peekable(),
        read_to: 0,
        frame: Frame::new(),
        depth: 0,
        definitions: Definitions::new(),
    };
    let (body, stop) = parser.nodes()?;
    if stop != Stop::EndOfFile {
        let help = "remove it, or add the `if`, `range`, `with` or `define` that it belongs to";
        return Err(parser.error(parser.action, "nothing is open here", help));
    }
    let template = Template {
        source: source.clone(),
        body,
        slots: parser.frame.slots,
    };
    Ok((Rc::new(template), parser.definitions))
}

#[derive(PartialEq)]
enum Stop {
    Else,
    End,
    EndOfFile,
}

/// Whether an `else` may end the body that is being parsed.
#[derive(Clone, Copy, PartialEq)]
enum ElseBranch {
    Allowed,
    Forbidden,
}

/// What is in scope in the template that is being parsed.
struct Frame<'a> {
    visible: HashMap<&'a str, Slot>,
    /// Each declaration in scope, with what it hides.
    declared: Vec<(&'a str, Option<Slot>)>,
    slots: usize,
    ranges: usize,
}

impl<'a> Frame<'a> {
    fn new() -> Self {
        Self {
            visible: HashMap::new(),
            declared: Vec::new(),
            slots: 1,
            ranges: 0,
        }
    }

    fn declare(&mut self, name: &'a str) -> Slot {
        let slot = Slot(self.slots);
        self.slots += 1;
        self.declared.push((name, self.visible.insert(name, slot)));
        slot
    }

    fn forget_since(&mut self, mark: usize) {
        for (name, hidden) in self.declared.drain(mark..).rev() {
            match hidden {
                Some(slot) => self.visible.insert(name, slot),
                None => self.visible.remove(name),
            };
        }
    }
}

struct Parser<'a> {
    source: &'a Rc<Source>,
    gomplate: &'a Gomplate,
    lexer: Lexer<'a>,
    action: Span,
    tokens: Peekable<IntoIter<Token>>,
    /// Where the last token that was taken ends.
    read_to: usize,
    frame: Frame<'a>,
    depth: usize,
    definitions: Definitions,
}

impl<'a> Parser<'a> {
    fn error(
        &self,
        span: Span,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> TemplateError {
        TemplateError::new(message).help(help).at(self.source, span)
    }

    fn text(&self, span: Span) -> &'a str {
        self.source.slice(span)
    }

    fn take_if(&mut self, wanted: impl FnOnce(&Token) -> bool) -> Option<Token> {
        self.tokens
            .next_if(wanted)
            .inspect(|token| self.read_to = token.span.end)
    }

    /// Takes the next token if it is this keyword or symbol.
    fn eat(&mut self, word: &str) -> bool {
        let source = self.source;
        self.take_if(|token| source.slice(token.span) == word)
            .is_some()
    }

    fn peek(&mut self) -> Option<&'a str> {
        let span = self.tokens.peek()?.span;
        Some(self.text(span))
    }

    fn unexpected(&mut self, help: &str) -> TemplateError {
        match self.tokens.peek().map(|token| token.span) {
            Some(span) => self.error(span, format!("unexpected `{}`", self.text(span)), help),
            None => self.error(self.action, "this action is incomplete", help),
        }
    }

    fn finish_action(&mut self) -> Result<(), TemplateError> {
        match self.peek() {
            Some(_) => Err(self.unexpected("the action should end before this")),
            None => Ok(()),
        }
    }

    fn nested<T>(
        &mut self,
        parse: impl FnOnce(&mut Self) -> Result<T, TemplateError>,
    ) -> Result<T, TemplateError> {
        if self.depth == limits::NESTING {
            let message = format!("this is nested more than {} deep", limits::NESTING);
            return Err(self.error(
                self.action,
                message,
                "move a part into a `define` or a variable",
            ));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Parses up to an `else`, an `end` or the end of the file.
    fn nodes(&mut self) -> Result<(Vec<Node>, Stop), TemplateError> {
        let mut nodes = Vec::new();
        while let Some(item) = self.lexer.item()? {
            match item {
                Item::Text(span) => nodes.push(Node::Text(span)),
                Item::Action(span, tokens) => {
                    self.action = span;
                    self.tokens = tokens.into_iter().peekable();
                    if self.eat("else") {
                        return Ok((nodes, Stop::Else));
                    } else if self.eat("end") {
                        return self.finish_action().map(|()| (nodes, Stop::End));
                    } else if self.depth == 0 && self.eat("define") {
                        let (name, span) = self.template_name()?;
                        self.define(name, span)?;
                    } else {
                        nodes.push(self.node()?);
                    }
                }
            }
        }
        Ok((nodes, Stop::EndOfFile))
    }

    /// Parses what the action at `opener` encloses, and says what ended it.
    fn body(
        &mut self,
        opener: Span,
        else_branch: ElseBranch,
    ) -> Result<(Vec<Node>, Stop), TemplateError> {
        self.finish_action()?;
        let mark = self.frame.declared.len();
        let (nodes, stop) = self.nested(Self::nodes)?;
        self.frame.forget_since(mark);
        let (left, right) = self.gomplate.delimiters();
        let help = || format!("add `{left} end {right}`");
        match stop {
            Stop::EndOfFile => Err(self.error(opener, "this is never ended", help())),
            Stop::Else if else_branch == ElseBranch::Forbidden => Err(self.error(
                self.action,
                "an `else` cannot stand here",
                help() + " before it, or remove it",
            )),
            _ => Ok((nodes, stop)),
        }
    }

    fn node(&mut self) -> Result<Node, TemplateError> {
        let node = match self.peek() {
            Some(word @ "if") => return self.control(word, Keyword::If),
            Some(word @ "with") => return self.control(word, Keyword::With),
            Some(word @ "range") => return self.control(word, Keyword::Range),
            Some(word @ ("template" | "block")) => {
                self.eat(word);
                let (name, span) = self.template_name()?;
                let has_argument = word == "block" || self.peek().is_some();
                let argument = has_argument
                    .then(|| self.pipeline(1).map(Box::new))
                    .transpose()?;
                if word == "block" {
                    self.define(name.clone(), span)?;
                }
                Node::Call {
                    name,
                    span,
                    argument,
                }
            }
            Some(word @ ("break" | "continue")) => {
                if self.frame.ranges == 0 {
                    return Err(self.unexpected("it works only inside a `range`"));
                }
                self.eat(word);
                if word == "break" {
                    Node::Break
                } else {
                    Node::Continue
                }
            }
            Some("define") => return Err(self.unexpected("move it to the top level of the file")),
            _ => Node::Action(self.pipeline(1)?),
        };
        self.finish_action().map(|()| node)
    }

    fn control(&mut self, word: &str, keyword: Keyword) -> Result<Node, TemplateError> {
        let opener = self.action;
        let mark = self.frame.declared.len();
        let loops = usize::from(keyword == Keyword::Range);
        let mut branches = Vec::new();
        let mut has_else = true;
        while has_else && (loops == 0 || branches.is_empty()) && self.eat(word) {
            let pipeline = self.pipeline(1 + loops)?;
            self.frame.ranges += loops;
            let (body, stop) = self.body(opener, ElseBranch::Allowed)?;
            has_else = stop == Stop::Else;
            self.frame.ranges -= loops;
            branches.push((pipeline, body));
        }
        let otherwise = if has_else {
            self.body(opener, ElseBranch::Forbidden)?.0
        } else {
            Vec::new()
        };
        self.frame.forget_since(mark);
        Ok(Node::Control(Box::new(Control {
            keyword,
            branches,
            otherwise,
        })))
    }

    fn template_name(&mut self) -> Result<(Rc<str>, Span), TemplateError> {
        match self.take_if(|token| matches!(token.kind, Kind::Literal(Value::Str(_)))) {
            Some(Token {
                kind: Kind::Literal(Value::Str(name)),
                span,
            }) => Ok((name, span)),
            _ => Err(self.unexpected(
                "a template's name is a quoted string; `tmpl.Exec` takes a computed one",
            )),
        }
    }

    fn define(&mut self, name: Rc<str>, span: Span) -> Result<(), TemplateError> {
        let outer = std::mem::replace(&mut self.frame, Frame::new());
        let (body, _) = self.body(self.action, ElseBranch::Forbidden)?;
        let slots = std::mem::replace(&mut self.frame, outer).slots;
        let template = Template {
            source: self.source.clone(),
            body,
            slots,
        };
        if self
            .definitions
            .get(&name)
            .is_none_or(|earlier| earlier.is_blank())
        {
            self.definitions.insert(name, Rc::new(template));
        } else if !template.is_blank() {
            return Err(self.error(
                span,
                format!("the template `{name}` is defined twice"),
                "rename one",
            ));
        }
        Ok(())
    }

    fn pipeline(&mut self, most_variables: usize) -> Result<Pipeline, TemplateError> {
        let mut names = Vec::new();
        let mut first = None;
        let mut declares = false;
        while let Some(token) = self.take_if(|token| token.kind == Kind::Variable) {
            declares = self.eat(":=");
            if declares || self.eat("=") {
                names.push(token.span);
            } else if names.len() + 1 < most_variables && self.eat(",") {
                names.push(token.span);
                continue;
            } else if names.is_empty() {
                first = Some(token);
            } else {
                return Err(self.unexpected("write `range $key, $value := LIST`"));
            }
            break;
        }
        if self.source.text[..self.read_to].ends_with(',') {
            return Err(self.unexpected("write `range $key, $value := LIST`"));
        }

        let mut commands = vec![self.command(first)?];
        while self.eat("|") && !matches!(self.peek(), None | Some(")")) {
            let command = self.command(None)?;
            if matches!(command.head.term, Term::Dot | Term::Literal(_))
                && command.head.fields.is_empty()
            {
                return Err(self.error(
                    command.span,
                    "only a function can follow `|`",
                    "for a fallback, write `| default VALUE`",
                ));
            }
            commands.push(command);
        }
        let variables = names.into_iter().map(|name| match declares {
            true => Ok(self.frame.declare(self.source.slice(name))),
            false => self.variable(name),
        });
        let variables = variables.collect::<Result<_, _>>()?;
        Ok(Pipeline {
            span: Span::new(commands[0].span.start, self.read_to),
            variables,
            commands,
        })
    }

    fn command(&mut self, first: Option<Token>) -> Result<Command, TemplateError> {
        let head = self.operand(first)?;
        let mut arguments = Vec::new();
        while !matches!(self.peek(), None | Some("|" | ")")) {
            if self
                .tokens
                .peek()
                .is_some_and(|token| token.span.start == self.read_to)
            {
                return Err(
                    self.unexpected("separate arguments with spaces, as in `targetGroup \"web\"`")
                );
            }
            arguments.push(self.operand(None)?);
        }
        Ok(Command {
            span: Span::new(head.span.start, self.read_to),
            head,
            arguments,
        })
    }

    fn operand(&mut self, first: Option<Token>) -> Result<Operand, TemplateError> {
        let source = self.source;
        let starts_operand =
            |token: &Token| token.kind != Kind::Symbol || source.slice(token.span) == "(";
        let Some(Token { kind, span }) = first.or_else(|| self.take_if(starts_operand)) else {
            return Err(self.unexpected("a value or a function should stand here"));
        };
        let takes_fields = !matches!(kind, Kind::Dot | Kind::Literal(_));
        let mut fields = Vec::new();
        let term = match kind {
            Kind::Dot => Term::Dot,
            Kind::Literal(value) => Term::Literal(value),
            Kind::Variable => Term::Variable(self.variable(span)?),
            Kind::Word => Term::Function(self.function(span)?),
            Kind::Field => {
                fields.push(span);
                Term::Dot
            }
            Kind::Symbol => {
                let pipeline = self.nested(|parser| parser.pipeline(1))?;
                if !self.eat(")") {
                    return Err(self.error(span, "this parenthesis is never closed", "add `)`"));
                }
                Term::Group(Box::new(pipeline))
            }
        };
        while takes_fields && let Some(field) = self.field() {
            fields.push(field);
        }
        Ok(Operand {
            span: Span::new(span.start, self.read_to),
            term,
            fields,
        })
    }

    /// Takes a `.name` that follows without a space.
    fn field(&mut self) -> Option<Span> {
        let start = self.read_to;
        Some(
            self.take_if(|token| token.kind == Kind::Field && token.span.start == start)?
                .span,
        )
    }

    fn variable(&self, span: Span) -> Result<Slot, TemplateError> {
        let name = self.text(span);
        let slot = self.frame.visible.get(name).copied();
        slot.or((name == "$").then_some(Slot(0))).ok_or_else(|| {
            let help = did_you_mean(name, self.frame.visible.keys().copied())
                .unwrap_or_else(|| format!("declare it first, with `{name} := VALUE`"));
            self.error(span, format!("the variable `{name}` is not defined"), help)
        })
    }

    fn function(&mut self, mut span: Span) -> Result<Callee, TemplateError> {
        if functions::is_namespace(self.text(span))
            && let Some(field) = self.field()
        {
            span.end = field.end;
        }
        Callee::named(self.text(span), self.gomplate).map_err(|error| error.at(self.source, span))
    }
}
