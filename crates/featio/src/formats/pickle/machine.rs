//! The stack machine that turns a pickle's instructions into a [`Graph`]. It runs nothing.

use bytes::Bytes;
use foldhash::HashMap;

use super::graph::{Global, Graph, Node, Object, Value, malformed};
use super::ndarray;
use super::opcodes::{Cursor, Instruction, Take};
use super::strings::{Spelling, Stored};
use crate::base::error::{Error, Place, Result};
use crate::base::options::ReadOptions;
use crate::source::Region;

/// Instructions between two looks at the memory limit and the progress hook.
const ROUND: u64 = 1 << 14;

pub struct Machine<'a> {
    pub cursor: Cursor,
    pub graph: Graph,
    /// Instructions carried out so far.
    pub steps: u64,
    pub options: &'a ReadOptions,
    /// Pickles around the current one.
    depth: usize,
    stack: Stack,
}

#[derive(Default)]
struct Stack {
    values: Vec<Value>,
    marks: Vec<usize>,
    memo: HashMap<u64, Value>,
}

fn out_of_order() -> Error {
    Error::corrupt("not a pickle, or a damaged one: an instruction lacks what it works on")
}

impl Stack {
    fn take(&mut self, take: Take) -> Result<Vec<Value>> {
        let start = match take {
            Take::Last(count) => self.values.len().checked_sub(count),
            Take::SinceMark => self.marks.pop(),
        };
        let floor = self.marks.last().copied().unwrap_or(0);
        let start = start.filter(|start| (floor..=self.values.len()).contains(start));
        Ok(self.values.drain(start.ok_or_else(out_of_order)?..).collect())
    }

    fn take_pairs(&mut self, take: Take) -> Result<Vec<Value>> {
        let values = self.take(take)?;
        if values.len() % 2 == 0 { Ok(values) } else { Err(out_of_order()) }
    }

    fn top(&self) -> Result<Value> {
        let floor = self.marks.last().copied().unwrap_or(0);
        self.values[floor..].last().copied().ok_or_else(out_of_order)
    }

    fn pop(&mut self) -> Result<Value> {
        self.top().inspect(|_| self.values.truncate(self.values.len() - 1))
    }
}

impl<'a> Machine<'a> {
    pub fn new(file: Region, start: u64, options: &'a ReadOptions) -> Self {
        let cursor = Cursor::new(file, start);
        Self {
            cursor,
            graph: Graph::default(),
            steps: 0,
            options,
            depth: 0,
            stack: Stack::default(),
        }
    }

    /// Reads one pickle, and gives what it describes.
    pub fn load(&mut self) -> Result<Value> {
        self.stack = Stack::default();
        self.load_with_memo()
    }

    /// Reads a pickle that may refer to those before it, as when one `Pickler` wrote them all.
    pub fn load_with_memo(&mut self) -> Result<Value> {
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
                // A node has its own allocations too, and a place in the memo.
                let nodes = self.graph.nodes.len() * 3 * size_of::<Node>();
                let values = self.steps * size_of::<Value>() as u64;
                self.options.limits.check_memory(nodes as u64 + values)?;
                self.options.report(0, 0)?;
            }
        }
    }

    /// Reads a pickle that lies within another, and has a memo of its own.
    fn load_nested(&mut self) -> Result<Value> {
        self.depth += 1;
        self.options.limits.check_nesting(self.depth)?;
        let outer = std::mem::take(&mut self.stack);
        let value = self.load()?;
        self.stack = outer;
        self.depth -= 1;
        Ok(value)
    }

    fn push(&mut self, node: Node) {
        self.stack.values.push(self.graph.add(node));
    }

    /// The node at the top of the stack.
    fn target(&mut self) -> Result<&mut Node> {
        match self.stack.top()? {
            Value::Node(index) => Ok(&mut self.graph.nodes[index]),
            _ => Err(out_of_order()),
        }
    }

    /// Carries out one instruction. The last gives the result.
    #[inline]
    fn step(&mut self) -> Result<Option<Value>> {
        match self.cursor.instruction()? {
            Instruction::Push(value) => self.stack.values.push(value),
            Instruction::String(string) => self.push(Node::String(string)),
            Instruction::Opaque(what) => self.push(Node::Opaque(what)),
            Instruction::Global(global) => self.push(Node::Global(global)),
            Instruction::GlobalFromStack => self.push_global()?,
            Instruction::List(take) => {
                self.stack.take(take).map(|all| self.push(Node::List(all)))?
            }
            Instruction::Set(take) => {
                self.stack.take(take)?;
                self.push(Node::Opaque("a pickled set"));
            }
            Instruction::Dict(take) => {
                let entries = self.stack.take_pairs(take)?;
                self.push(Node::Dict(entries));
            }
            Instruction::Append(take) => self.append(take)?,
            Instruction::SetItems(take) => self.set_items(take)?,
            Instruction::Discard(take) => drop(self.stack.take(take)?),
            Instruction::Call(take) => {
                let taken = self.stack.take(take)?;
                self.call(taken[0], taken[1]);
            }
            Instruction::Instantiate(class) => self.instantiate(class)?,
            Instruction::SetState => self.set_state()?,
            Instruction::PersistentId => {
                let id = self.stack.pop()?;
                self.push(Node::PersistentId(id));
            }
            Instruction::Remember(index) => {
                let index = index.unwrap_or(self.stack.memo.len() as u64);
                self.stack.memo.insert(index, self.stack.top()?);
            }
            Instruction::Recall(index) => {
                let value = *self.stack.memo.get(&index).ok_or_else(out_of_order)?;
                self.stack.values.push(value);
            }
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

    fn push_global(&mut self) -> Result<()> {
        let mut word = || self.graph.word(self.stack.pop()?).ok_or_else(out_of_order);
        let name = word()?;
        let module = word()?;
        self.push(Node::Global(Global { module, name }));
        Ok(())
    }

    fn append(&mut self, take: Take) -> Result<()> {
        let more = self.stack.take(take)?;
        match self.target()? {
            Node::List(items) => items.extend(more),
            Node::Object(object) => object.items.extend(more),
            Node::Opaque(_) => {}
            _ => return Err(out_of_order()),
        }
        Ok(())
    }

    fn set_items(&mut self, take: Take) -> Result<()> {
        let more = self.stack.take_pairs(take)?;
        match self.target()? {
            Node::Dict(entries) => entries.extend(more),
            Node::Object(object) => object.entries.extend(more),
            Node::Opaque(_) => {}
            _ => return Err(out_of_order()),
        }
        Ok(())
    }

    fn instantiate(&mut self, class: Option<Global>) -> Result<()> {
        let mut arguments = self.stack.take(Take::SinceMark)?;
        let class = match class {
            Some(global) => self.graph.add(Node::Global(global)),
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
                bytes = graph.string(text).map(Stored::encoded)
            }
            (("__builtin__" | "builtins", "bytes" | "bytearray"), []) => {
                bytes = Some(Stored::bytes(Bytes::new().into(), Spelling::Plain))
            }
            (("__builtin__" | "builtins", "bytearray"), &[own]) => {
                bytes = graph.string(own).cloned()
            }
            (("copy_reg" | "copyreg", "_reconstructor"), &[own, ..]) => class = own,
            _ => {}
        }
        let object = || Object {
            class,
            arguments,
            state: Value::None,
            items: Vec::new(),
            entries: Vec::new(),
            trailer: None,
        };
        self.push(bytes.map_or_else(|| Node::Object(Box::new(object())), Node::String));
    }

    fn set_state(&mut self) -> Result<()> {
        let state = self.stack.pop()?;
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
        if let Node::Object(object) = self.target()? {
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
