//! Short cuts for the commonest of NumPy's arrays, since a dict may hold millions of them.
//!
//! An array is plain if its bytes are its values in C order. [`ndarray`](super::ndarray) reads all
//! arrays, these too.

use super::graph::{Graph, Node, Value};
use super::memo::Memo;
use super::ndarray::value_type;
use crate::base::values::Dtype;
use crate::formats::numpy::ValueType;
use crate::records::product;

/// Where a plain array lies.
#[derive(Clone, Copy)]
pub struct Placed {
    /// An index into [`Kinds::all`].
    pub kind: usize,
    pub start: u64,
}

#[derive(Clone)]
pub struct Kind {
    pub value_type: ValueType,
    pub dtype: Dtype,
    pub shape: Vec<usize>,
    /// The node that the types came from.
    pickled: Value,
}

impl Kind {
    pub fn bytes(&self) -> u64 {
        product(&self.shape).saturating_mul(self.dtype.size()) as u64
    }
}

/// Types and shapes. Arrays that follow each other and are alike share one.
#[derive(Clone, Default)]
pub struct Kinds {
    pub all: Vec<Kind>,
}

impl Kinds {
    /// `None` unless `bytes` are plain values of the pickled type and this shape.
    fn place(
        &mut self,
        graph: &Graph,
        (pickled, shape): (Value, &[usize]),
        (start, bytes): (u64, u64),
    ) -> Option<Placed> {
        if !self.all.last().is_some_and(|last| last.pickled == pickled && last.shape == shape) {
            let value_type = value_type(graph, pickled).ok().filter(|own| !own.is_big_endian)?;
            let dtype =
                Dtype::of(value_type.kind, value_type.size).filter(|_| !shape.is_empty())?;
            self.all.push(Kind { value_type, dtype, shape: shape.to_vec(), pickled });
        }
        let kind = self.all.len() - 1;
        (self.all[kind].bytes() == bytes).then_some(Placed { kind, start })
    }

    /// The place of an array in the graph, if it is plain.
    pub fn find(&mut self, graph: &Graph, value: Value) -> Option<Placed> {
        if let Node::Plain(placed) = graph.node(value)? {
            return Some(*placed);
        }
        let object = graph.object(value).filter(|own| own.items.is_empty())?;
        let parts = (graph.items(object.state), graph.items(object.arguments));
        let (shape, dtype, data) = match (graph.name(object.class), parts) {
            (("numpy", "_reconstruct"), (&[_, shape, dtype, Value::Bool(false), data], _)) => {
                (shape, dtype, data)
            }
            (("numpy", "_frombuffer"), (_, &[data, dtype, shape, order]))
                if graph.short_text(order) == Some("C") =>
            {
                (shape, dtype, data)
            }
            _ => return None,
        };
        let span = graph.span(data)?;
        self.place(graph, (dtype, &graph.sizes(shape).ok()?), (span.start_if_plain()?, span.size()))
    }
}

/// Reads the instructions with which protocols 4 and 5 spell a plain array, after the first one has
/// spelt its class and its type. `None` means that they are any other instructions.
pub struct Spelt<'a> {
    graph: &'a Graph,
    memo: &'a Memo,
    /// What is at hand of the file.
    rest: &'a [u8],
    /// The offset of the end of `rest`.
    end: u64,
    shape: [usize; 3],
    rank: usize,
}

/// An array that was read in one go.
pub struct Whole {
    pub placed: Placed,
    /// The offset after it.
    pub end: u64,
    /// The entries that its parts have in the memo, before and after its own.
    pub parts: (usize, usize),
}

const REMEMBER: u8 = 0x94;

impl<'a> Spelt<'a> {
    pub fn new(graph: &'a Graph, memo: &'a Memo, rest: &'a [u8], start: u64) -> Self {
        Self { graph, memo, rest, end: start + rest.len() as u64, shape: [0; 3], rank: 0 }
    }

    fn position(&self) -> u64 {
        self.end - self.rest.len() as u64
    }

    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (taken, rest) = self.rest.split_first_chunk()?;
        self.rest = rest;
        Some(*taken)
    }

    fn expect<const N: usize>(&mut self, bytes: [u8; N]) -> Option<()> {
        (self.take()? == bytes).then_some(())
    }

    fn recalled(&mut self) -> Option<Value> {
        self.memo.quickly(match self.take()? {
            [b'h'] => self.take::<1>()?[0].into(),
            [b'j'] => u32::from_le_bytes(self.take()?).into(),
            _ => return None,
        })
    }

    fn shape(&mut self) -> Option<()> {
        loop {
            let size = match self.take()? {
                [b'K'] => self.take::<1>()?[0].into(),
                [b'M'] => u16::from_le_bytes(self.take()?).into(),
                [tuple] if usize::from(tuple) == 0x84 + self.rank => {
                    return self.expect([REMEMBER]);
                }
                _ => return None,
            };
            *self.shape.get_mut(self.rank)? = size;
            self.rank += 1;
        }
    }

    /// The offset and the length of the values.
    fn values(&mut self) -> Option<(u64, u64)> {
        let len = match self.take()? {
            [b'C'] => self.take::<1>()?[0].into(),
            [b'B'] => u32::from_le_bytes(self.take()?).into(),
            [0x96] => u64::from_le_bytes(self.take()?),
            _ => return None,
        };
        let start = self.position();
        self.rest.split_off(..usize::try_from(len).ok()?)?;
        self.expect([REMEMBER]).map(|()| (start, len))
    }

    /// The array that follows the recall of `function`.
    pub fn array(mut self, function: Value, kinds: &mut Kinds) -> Option<Whole> {
        let (dtype, values, parts) = match self.graph.name(function) {
            ("numpy", "_reconstruct") => {
                self.recalled()?;
                self.expect([b'K', 0, 0x85, REMEMBER])?;
                self.recalled()?;
                self.expect([0x87, REMEMBER, b'R', REMEMBER, b'(', b'K', 1])?;
                self.shape()?;
                let dtype = self.recalled()?;
                self.expect([0x89])?;
                let values = self.values()?;
                self.expect([b't', REMEMBER, b'b'])?;
                (dtype, values, (2, 3))
            }
            ("numpy", "_frombuffer") => {
                self.expect([b'('])?;
                let (values, dtype) = (self.values()?, self.recalled()?);
                self.shape()?;
                self.recalled().filter(|&order| self.graph.short_text(order) == Some("C"))?;
                self.expect([b't', REMEMBER, b'R', REMEMBER])?;
                (dtype, values, (3, 0))
            }
            _ => return None,
        };
        let placed = kinds.place(self.graph, (dtype, &self.shape[..self.rank]), values)?;
        Some(Whole { placed, end: self.position(), parts })
    }
}
