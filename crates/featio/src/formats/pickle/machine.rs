//! The stack machine that turns a pickle's instructions into a [`Graph`]. It runs nothing.

use super::graph::{Global, Graph, Node, Object, Value, malformed};
use super::memo::{Memo, Reference, Role};
use super::ndarray;
use super::opcodes::{Cursor, Instruction, Take};
use super::operands::{Stack, out_of_order};
use super::origin::Origins;
use super::plain::Spelt;
use super::strings::{Span, Spelling};
use crate::base::error::{Error, ErrorKind, Place, Result};
use crate::base::memory::MemoryBudget;
use crate::base::options::ReadOptions;
use crate::source::Region;

/// Instructions between two looks at the memory limit and the progress hook.
const ROUND: u64 = 1 << 10;
/// About what a node takes, with its own allocations and its entry in the memo.
const NODE_BYTES: usize = 4 * size_of::<Node>();

pub struct Machine<'a> {
    pub cursor: Cursor,
    pub graph: Graph,
    /// Instructions carried out so far.
    pub steps: u64,
    pub options: &'a ReadOptions,
    /// Pickles around the current one.
    depth: usize,
    stack: Stack,
    /// The first node of the current pickle, which may refer to earlier ones but not change them.
    first_node: usize,
    budget: MemoryBudget,
    /// The bytes that the budget has been charged.
    charged: usize,
    /// The bytes of the names that nodes hold.
    text_bytes: usize,
}

/// Whether the error is the fault of the pickle, so that another way of reading it may work.
pub fn is_damage(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Corrupt | ErrorKind::Unsupported)
}

impl<'a> Machine<'a> {
    pub fn new(file: Region, start: u64, options: &'a ReadOptions) -> Self {
        let cursor = Cursor::new(file.clone(), start);
        Self {
            cursor,
            graph: Graph::new(file),
            steps: 0,
            options,
            depth: 0,
            stack: Stack::default(),
            first_node: 0,
            budget: MemoryBudget::new(options.limits),
            charged: 0,
            text_bytes: 0,
        }
    }

    /// Reads one pickle, and gives what it describes.
    pub fn load(&mut self) -> Result<Value> {
        self.stack = Stack::default();
        self.run()
    }

    /// Like [`load`](Self::load), for a new machine whose pickle should end the file.
    pub fn load_only(&mut self) -> Result<Value> {
        self.load_quickly()?.map_or_else(|| self.load(), Ok)
    }

    /// Reads a sound pickle that ends the file, with short cuts. For any other, the machine is new again.
    fn load_quickly(&mut self) -> Result<Option<Value>> {
        let start = self.cursor.position();
        self.stack.memo = Memo::quick();
        match self.run() {
            Ok(only) if self.cursor.is_at_end()? => return Ok(Some(only)),
            Err(error) if !is_damage(&error) => return Err(error),
            _ => *self = Self::new(self.graph.strings.file.clone(), start, self.options),
        }
        Ok(None)
    }

    /// Reads pickles to the end of the file. Each may refer to those before it, as when one
    /// `Pickler` wrote them all.
    pub fn load_to_end(&mut self) -> Result<Value> {
        if let Some(only) = self.load_quickly()? {
            return Ok(only);
        }
        let mut origins = Origins::default();
        let mut roots = vec![self.load_next(&mut origins)?];
        while !self.cursor.is_at_end()? {
            roots.push(self.load_next(&mut origins)?);
        }
        Ok(self.one_or_list(roots))
    }

    /// Several objects in one file count as a list.
    pub fn one_or_list(&mut self, roots: Vec<Value>) -> Value {
        match roots[..] {
            [only] => only,
            _ => self.graph.add(Node::List(roots)),
        }
    }

    /// Reads a pickle with the first origin that works, and again if the evidence is for another.
    fn load_next(&mut self, origins: &mut Origins) -> Result<Value> {
        let position = self.cursor.position();
        let start = self.stack.memo.entries.len();
        self.first_node = self.graph.nodes.len();
        let attempt = |machine: &mut Self, origin| {
            machine.cursor.move_to(position);
            machine.graph.nodes.truncate(machine.first_node);
            machine.stack.values.clear();
            machine.stack.marks.clear();
            machine.stack.memo.begin(start, origin);
            machine.run()
        };
        let mut failures = Vec::new();
        for tried in origins.candidates(start) {
            match attempt(self, tried) {
                Ok(root) => {
                    let decided = origins.decide(&self.graph, &self.stack.memo);
                    let origin = decided.map_err(|error| error.at(Place::byte(position)))?;
                    return if origin == tried { Ok(root) } else { attempt(self, origin) };
                }
                Err(error) if is_damage(&error) => failures.push(error),
                Err(error) => return Err(error),
            }
        }
        // The attempt that got furthest has met the true damage.
        Err(failures.into_iter().max_by_key(|error| error.place().byte).expect("one was tried"))
    }

    /// About how many bytes the graph takes.
    pub fn held(&self) -> usize {
        self.graph.nodes.len() * NODE_BYTES
            + self.steps as usize * size_of::<Value>()
            + self.stack.memo.references.len() * size_of::<Reference>()
            + size_of_val(&self.graph.objects[..])
            + self.graph.strings.held.len()
            + self.graph.kinds.all.len() * NODE_BYTES
            + self.text_bytes
    }

    /// The graph, the number of instructions that made it, and the options. The memo is freed.
    pub fn finish(self) -> (Graph, u64, &'a ReadOptions) {
        (self.graph, self.steps, self.options)
    }

    /// Carries out instructions up to the end of a pickle.
    fn run(&mut self) -> Result<Value> {
        loop {
            let start = self.cursor.position();
            match self.step() {
                Ok(None) => {}
                Ok(Some(value)) => return Ok(value),
                Err(error) if error.place() != Place::default() => return Err(error),
                Err(error) => return Err(error.at(Place::byte(start))),
            }
            self.steps += 1;
            if self.steps.is_multiple_of(ROUND) {
                let more = self.held().saturating_sub(self.charged);
                self.charged += more;
                self.budget.charge(more)?;
                self.options.report(0, 0)?;
            }
        }
    }

    /// Reads a pickle that lies within another, and has a memo of its own.
    fn load_nested(&mut self) -> Result<Value> {
        self.depth += 1;
        self.options.limits.check_nesting(self.depth)?;
        let outer = std::mem::take(&mut self.stack);
        let value = self.load();
        self.stack = outer;
        self.depth -= 1;
        value
    }

    #[inline]
    fn push(&mut self, node: Node) {
        if let Node::Global(global) = &node {
            self.text_bytes += global.module.len() + global.name.len();
        }
        self.stack.values.push(self.graph.add(node));
    }

    #[inline]
    fn push_string(&mut self, span: Span) -> Result<()> {
        let kept = self.graph.strings.keep(span, |start, len| self.cursor.window_at(start, len));
        kept.map(|span| self.push(Node::String(span)))
    }

    #[inline]
    fn push_tuple(&mut self, take: Take) -> Result<()> {
        let start = self.graph.tuples.len();
        for item in self.stack.drain(take, |_, _| Role::Other)? {
            self.graph.tuples.push(item);
        }
        self.push(Node::Tuple(start..self.graph.tuples.len()));
        Ok(())
    }

    /// The node at the top of the stack.
    fn target(&mut self) -> Result<&mut Node> {
        match self.stack.top()? {
            Value::Node(index) if index >= self.first_node => Ok(&mut self.graph.nodes[index]),
            _ => Err(out_of_order()),
        }
    }

    /// Carries out one instruction. The last gives the result.
    #[inline(always)]
    fn step(&mut self) -> Result<Option<Value>> {
        match self.cursor.instruction()? {
            Instruction::Push(value) => self.stack.values.push(value),
            Instruction::String(span) => self.push_string(span)?,
            Instruction::Tuple(take) => self.push_tuple(take)?,
            Instruction::Opaque(what) => self.push(Node::Opaque(what)),
            Instruction::Global(global) => self.push(Node::Global(global)),
            Instruction::GlobalFromStack => self.push_global()?,
            Instruction::List(take) => {
                self.stack.take(take).map(|all| self.push(Node::List(all)))?
            }
            Instruction::Dict(take) => {
                let entries = self.stack.take_pairs(take)?;
                self.push(Node::Dict(entries));
            }
            Instruction::Append(take) => self.append(take)?,
            Instruction::SetItems(take) => self.set_items(take)?,
            Instruction::Discard(take) => drop(self.stack.take(take)?),
            Instruction::Call(take) => {
                let role = |_: &_, position| if position == 0 { Role::Class } else { Role::Inner };
                let mut taken = self.stack.drain(take, role)?;
                let (class, arguments) = taken.next().zip(taken.next()).ok_or_else(out_of_order)?;
                drop(taken);
                self.call(class, arguments);
            }
            Instruction::Instantiate(class) => self.instantiate(class)?,
            Instruction::SetState => self.set_state()?,
            Instruction::PersistentId => {
                let id = self.stack.pop()?;
                self.push(Node::PersistentId(id));
            }
            Instruction::Remember(Some(index)) => {
                self.stack.memo.remember_as(index, self.stack.top()?);
            }
            Instruction::Remember(None) => {
                let value = self.stack.top()?;
                // A list is remembered before it is filled, and a tuple after.
                let is_mutable = match self.graph.node(value) {
                    Some(Node::List(items)) => items.is_empty(),
                    node => matches!(node, Some(Node::Dict(_))),
                };
                self.stack.memo.remember(value, is_mutable, self.stack.values.len() - 1);
            }
            Instruction::Recall(index) if self.push_plain_array(index) => {}
            Instruction::Recall(index) => {
                let value = self.stack.memo.recall(index, self.stack.values.len());
                self.stack.values.push(value.ok_or_else(out_of_order)?);
            }
            Instruction::LateProtocol => self.stack.memo.forget_numbered(),
            Instruction::Mark => self.stack.marks.push(self.stack.values.len()),
            Instruction::Duplicate => self.stack.values.push(self.stack.top()?),
            // With no value above it, the mark itself is popped.
            Instruction::Pop if self.stack.top().is_err() => {
                drop(self.stack.take(Take::SinceMark)?)
            }
            Instruction::Pop => self.stack.pop().map(drop)?,
            Instruction::Nothing => {}
            Instruction::Stop if self.stack.values.len() == 1 => return self.stack.pop().map(Some),
            Instruction::Stop => return Err(out_of_order()),
        }
        Ok(None)
    }

    /// Reads a whole array, if one starts with the recall of this entry. Says whether it has.
    fn push_plain_array(&mut self, entry: u64) -> bool {
        let Some(function) = self.stack.memo.quickly(entry) else { return false };
        let mut kinds = std::mem::take(&mut self.graph.kinds);
        let spelt = Spelt::new(
            &self.graph,
            &self.stack.memo,
            self.cursor.at_hand(),
            self.cursor.position(),
        );
        let whole = spelt.array(function, &mut kinds);
        self.graph.kinds = kinds;
        let Some(whole) = whole else { return false };
        self.cursor.move_to(whole.end);
        let array = self.graph.add(Node::Plain(whole.placed));
        self.stack.values.push(array);
        self.stack.memo.remember_quickly(array, whole.parts)
    }

    fn push_global(&mut self) -> Result<()> {
        let mut word = |role| self.graph.word(self.stack.pop_as(role)?).ok_or_else(out_of_order);
        let name = word(Role::Name)?;
        let module = word(Role::Module)?;
        self.push(Node::Global(Global::new(module, name)));
        Ok(())
    }

    fn append(&mut self, take: Take) -> Result<()> {
        let is_string = |value| self.graph.span(value).is_some();
        let more = self.stack.take_as(take, |all, _| match *all {
            [first, second, ..] if is_string(first) && is_string(second) => Role::AmongStrings,
            _ => Role::Other,
        })?;
        match self.target()? {
            Node::List(items) => items.extend(more),
            &mut Node::Object(index) => self.graph.objects[index].items.extend(more),
            Node::Opaque(_) => {}
            _ => return Err(out_of_order()),
        }
        Ok(())
    }

    fn set_items(&mut self, take: Take) -> Result<()> {
        let more = self.stack.take_pairs(take)?;
        match self.target()? {
            Node::Dict(entries) => entries.extend(more),
            &mut Node::Object(index) => self.graph.objects[index].entries.extend(more),
            Node::Opaque(_) => {}
            _ => return Err(out_of_order()),
        }
        Ok(())
    }

    fn instantiate(&mut self, class: Option<Box<Global>>) -> Result<()> {
        let mut arguments = self.stack.take(Take::SinceMark)?;
        let class = match class {
            Some(global) => {
                self.push(Node::Global(global));
                self.stack.pop()?
            }
            None if arguments.is_empty() => return Err(out_of_order()),
            None => arguments.remove(0),
        };
        let arguments = self.graph.add(Node::List(arguments));
        self.call(class, arguments);
        Ok(())
    }

    /// Pushes a call. Some calls are only the old protocols' way to spell what later ones have an
    /// opcode for, and give the same node.
    fn call(&mut self, mut class: Value, arguments: Value) {
        let graph = &self.graph;
        let mut bytes = None;
        match (graph.name(class), graph.items(arguments)) {
            (("_codecs", "encode") | ("__builtin__" | "builtins", "bytearray"), &[text, codec])
                if matches!(graph.word(codec).as_deref(), Some("latin1" | "latin-1")) =>
            {
                bytes = graph.span(text).map(Span::encoded)
            }
            (("__builtin__" | "builtins", "bytes" | "bytearray"), []) => {
                bytes = Some(Span::bytes(0..0, Spelling::Plain))
            }
            (("__builtin__" | "builtins", "bytearray"), &[own]) => bytes = graph.span(own),
            // A set is the list of its items, in the order in which they were written.
            (("__builtin__" | "builtins", "set" | "frozenset"), &[list]) => {
                return self.stack.values.push(list);
            }
            (("copy_reg" | "copyreg", "_reconstructor"), &[own, ..]) => class = own,
            _ => {}
        }
        if let Some(span) = bytes {
            return self.push(Node::String(span));
        }
        let object = Object {
            class,
            arguments,
            state: Value::None,
            items: Vec::new(),
            entries: Vec::new(),
            trailer: None,
        };
        self.push(Node::Object(self.graph.objects.len()));
        self.graph.objects.push(object);
    }

    fn set_state(&mut self) -> Result<()> {
        let state = self.stack.pop_as(Role::Inner)?;
        let Some(object) = self.graph.object(self.stack.top()?) else {
            return if matches!(self.target()?, Node::Opaque(_)) {
                Ok(())
            } else {
                Err(out_of_order())
            };
        };
        let mut trailer = None;
        if let ("joblib" | "sklearn", "NumpyArrayWrapper") = self.graph.name(object.class) {
            let Some(size) = ndarray::trailer_size(&self.graph, state)? else {
                return self.replace_by_nested();
            };
            trailer = Some(self.trailer(state, size)?);
        }
        if let Node::Object(index) = *self.target()? {
            let object = &mut self.graph.objects[index];
            object.state = state;
            object.trailer = trailer;
        }
        Ok(())
    }

    /// The values that joblib puts between two instructions.
    fn trailer(&mut self, state: Value, size: u64) -> Result<Region> {
        let alignment = self.graph.field(state, "numpy_array_alignment_bytes");
        if alignment.is_some_and(|alignment| alignment != Value::None) {
            let filler = self.cursor.unsigned::<1>()?;
            self.cursor.take(filler)?;
        }
        self.cursor.take(size)
    }

    /// For an array of objects, joblib puts a whole pickle where the values would be.
    fn replace_by_nested(&mut self) -> Result<()> {
        let array = self.load_nested()?;
        self.graph.object(array).ok_or_else(|| malformed("an array of objects"))?;
        self.stack.pop()?;
        self.stack.values.push(array);
        Ok(())
    }
}
