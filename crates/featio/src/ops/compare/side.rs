//! One side of a comparison, read a block at a time.

use std::collections::VecDeque;
use std::sync::Arc;

use super::Pair;
use super::block::Block;
use super::columns::{order_for, reorder};
use super::held::Held;
use super::operand::{Feed, Prepared};
use super::pairing::Waiting;
use crate::base::error::{Result, Warning};
use crate::base::values::{Dtype, Values, with_type};
use crate::records::{Annotations, Chunk, Exact, Meta, Scalar, Schema, Shape, Source};

/// Values that are compared at a time. All that is worked out about them fits the nearest cache.
pub const BLOCK: usize = 1024;

/// Values at hand that come from one source, and so have one epsilon.
struct SourceSpan {
    end: usize,
    source: Option<Arc<Source>>,
    epsilon: Option<f64>,
}

pub struct Side<'a> {
    feed: Feed<'a>,
    is_in_memory: bool,
    pub schema: Schema,
    /// The chunk at hand.
    values: Held<'a>,
    used: usize,
    spans: VecDeque<SourceSpan>,
    /// The offset among all values of the next one.
    pub position: usize,
    pub records_seen: usize,
    pub values_seen: usize,
    /// For sparse records: the offset that each value at hand would have if they were dense.
    offsets: Vec<usize>,
    /// The kinds of annotations that the records have, without those of any record.
    pub described: Annotations,
    /// For each column of the other side, this side's column of that name, if their orders differ.
    order: Option<Vec<usize>>,
    /// The first source whose `# X` line is too large for an epsilon, and that number.
    pub unused_epsilon: Option<(String, f64)>,
    /// The records that are not paired yet, if they are to be.
    pub waiting: Option<Waiting>,
}

impl<'a> Side<'a> {
    /// A side whose values alone matter.
    pub fn open(operand: &Prepared<'a>) -> Result<Self> {
        Self::open_with(operand, None)
    }

    pub fn open_with(operand: &Prepared<'a>, waiting: Option<Waiting>) -> Result<Self> {
        let mut side = Self {
            feed: operand.open()?,
            is_in_memory: operand.plan().is_none(),
            schema: Schema::fixed(Dtype::U8, []),
            values: Held::Lent(Dtype::U8, &[]),
            used: 0,
            spans: VecDeque::new(),
            position: 0,
            records_seen: 0,
            values_seen: 0,
            offsets: Vec::new(),
            described: Annotations::default(),
            order: None,
            unused_epsilon: None,
            waiting,
        };
        // The first chunk gives the schema.
        side.available()?;
        Ok(side)
    }

    /// The number of next values that lie together, and within one source. It is 0 only at the end.
    pub fn at_hand(&mut self) -> Result<usize> {
        while self.used == self.values.len() {
            let Some((chunk, values)) = self.feed.next()? else { return Ok(0) };
            self.take(chunk, values)?;
        }
        while self.spans[0].end <= self.used {
            self.spans.pop_front();
        }
        Ok(self.spans[0].end - self.used)
    }

    /// The length of the next block. It is 0 only at the end.
    pub fn available(&mut self) -> Result<usize> {
        Ok(self.at_hand()?.min(BLOCK))
    }

    /// Gives the columns of the values at hand the other side's order, if that differs.
    fn reorder(&mut self) -> Result<()> {
        let Some(order) = &self.order else { return Ok(()) };
        let mut values = Values::from_bytes(self.values.dtype(), self.values.bytes())?;
        reorder(&mut values, order);
        self.values = Held::Owned(values);
        Ok(())
    }

    fn take(&mut self, chunk: Chunk, values: Held<'a>) -> Result<()> {
        self.values = values;
        self.used = 0;
        self.spans = self.spans_of(&chunk);
        self.reorder()?;
        let mut annotations = chunk.annotations;
        let width = chunk.schema.sparse_width();
        self.offsets.clear();
        if let Some((positions, width)) = annotations.positions.take().zip(width) {
            for record in 0..annotations.len {
                let start = (self.records_seen + record).saturating_mul(width);
                let columns = positions.of_record(record).iter();
                self.offsets.extend(columns.map(|&column| start.saturating_add(column as usize)));
            }
        }
        if self.records_seen == 0 {
            self.described = annotations.slice(0..0);
        }
        self.records_seen += annotations.len;
        self.values_seen +=
            width.map_or(self.values.len(), |own| own.saturating_mul(annotations.len));
        if let Some(waiting) = &mut self.waiting {
            waiting.push(annotations);
        }
        self.schema = chunk.schema;
        Ok(())
    }

    fn spans_of(&mut self, chunk: &Chunk) -> VecDeque<SourceSpan> {
        let mut spans = VecDeque::new();
        let mut end = 0;
        for (source, records) in chunk.annotations.sources.runs() {
            end += chunk.schema.values_in(&chunk.annotations, records);
            let fields = if self.is_in_memory { Meta::new() } else { source.header.fields() };
            let number = |name: &str| fields.get(name)?.as_f64();
            if let Some(unused) = number("unused_epsilon") {
                self.unused_epsilon.get_or_insert_with(|| (source.name.clone(), unused));
            }
            spans.push_back(SourceSpan {
                end: end.min(self.values.len()),
                source: Some(source.clone()),
                epsilon: number("epsilon"),
            });
        }
        // After `--shape`, the values may end inside a record that the next chunk completes.
        let last = spans.pop_back().unwrap_or(SourceSpan { end, source: None, epsilon: None });
        spans.push_back(SourceSpan { end: self.values.len(), ..last });
        spans
    }

    pub fn is_sparse(&self) -> bool {
        self.schema.sparse_width().is_some()
    }

    pub fn is_varying(&self) -> bool {
        matches!(self.schema.shape, Shape::Varying(_))
    }

    /// A name for each value of a record, if there are such.
    pub fn column_names(&self) -> Option<&[String]> {
        self.described.names().filter(|names| self.schema.sizes() == Some(&[names.len()]))
    }

    /// The offset in the dense array of the value `ahead` places on.
    pub fn offset(&self, ahead: usize) -> usize {
        self.offsets.get(self.used + ahead).copied().unwrap_or(self.position + ahead)
    }

    /// Like [`pick`](Self::pick), with a zero for each `None`.
    pub fn pick_or_zero(&self, aheads: &[Option<usize>], block: &mut Block) {
        with_type!(self.values.dtype(), T => {
            let next = &self.values.typed::<T>()[self.used..];
            block.fill(aheads.iter().map(|ahead| ahead.map(|at| next[at]).unwrap_or_default()));
        });
    }

    /// The epsilon of the next block's source.
    pub fn epsilon(&self) -> Option<f64> {
        self.spans.front()?.epsilon
    }

    /// The name of the next block's source.
    pub fn source_name(&self) -> Option<&str> {
        Some(&self.spans.front()?.source.as_ref()?.name)
    }

    /// The next `count` values' bytes.
    pub fn bytes(&self, count: usize) -> &[u8] {
        let size = self.values.dtype().size();
        &self.values.bytes()[self.used * size..][..count * size]
    }

    /// Fills `block` with the next `count` values.
    pub fn peek(&self, count: usize, block: &mut Block) {
        with_type!(self.values.dtype(), T => {
            block.fill(self.values.typed::<T>()[self.used..][..count].iter().copied());
        });
    }

    /// Fills `block` with the values that lie these many places on.
    pub fn pick(&self, aheads: &[usize], block: &mut Block) {
        with_type!(self.values.dtype(), T => {
            let next = &self.values.typed::<T>()[self.used..];
            block.fill(aheads.iter().map(|&ahead| next[ahead]));
        });
    }

    /// The value `ahead` places on, with every digit.
    pub fn text(&self, ahead: usize) -> String {
        let at = self.used + ahead;
        with_type!(self.values.dtype(), T => Values::from(vec![self.values.typed::<T>()[at]]))
            .text(0)
    }

    /// Like [`text`](Self::text), with the digits that the value has in the widest type of its kind.
    pub fn widest_text(&self, ahead: usize) -> String {
        let at = self.used + ahead;
        let exact = with_type!(self.values.dtype(), T => self.values.typed::<T>()[at].exact());
        let widest: Values = match exact {
            Exact::Float(float) => vec![float].into(),
            Exact::Complex(re, im) => vec![num_complex::Complex64 { re, im }].into(),
            Exact::Int(_) => return self.text(ahead),
        };
        widest.text(0)
    }

    pub fn advance(&mut self, count: usize) {
        self.used += count;
        self.position += count;
    }

    /// Reads to the end, so that the shape is known and any damage shows, and gives the warnings.
    pub fn finish(&mut self) -> Result<Vec<Warning>> {
        self.waiting = None;
        while let count @ 1.. = self.at_hand()? {
            self.advance(count);
        }
        Ok(self.feed.take_warnings())
    }

    /// The shape of what has been read.
    pub fn shape(&self) -> Vec<usize> {
        self.schema.array_shape(self.records_seen, self.values_seen)
    }
}

/// Both sides, kept at the same value.
pub struct Sides<'a> {
    pub actual: Side<'a>,
    pub expected: Side<'a>,
    /// Why the columns cannot be paired by their names, if they cannot.
    pub other_names: Option<String>,
}

impl<'a> Sides<'a> {
    pub fn open(pair: &Pair<'a>) -> Result<Self> {
        Self::of(Side::open(&pair.actual)?, Side::open(&pair.expected)?, pair)
    }

    /// Two sides that have just been opened. The actual one's columns get the other's order.
    pub fn of(mut actual: Side<'a>, expected: Side<'a>, pair: &Pair) -> Result<Self> {
        let options = pair.actual.options();
        let is_by_name = !options.ignore_names && options.shape.is_none();
        let names = actual.column_names().zip(expected.column_names()).filter(|_| is_by_name);
        let order = names.filter(|(ours, theirs)| ours != theirs).map(order_for).transpose();
        actual.order = order.clone().ok().flatten();
        actual.reorder()?;
        Ok(Self { actual, expected, other_names: order.err() })
    }

    /// The length of the next block of both. It is 0 once either has ended.
    pub fn available(&mut self) -> Result<usize> {
        Ok(self.actual.available()?.min(self.expected.available()?))
    }

    pub fn advance(&mut self, count: usize) {
        self.actual.advance(count);
        self.expected.advance(count);
    }
}
