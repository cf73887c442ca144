//! The stack of values that a pickle's instructions work on.

use super::graph::Value;
use super::memo::{Memo, Role};
use super::opcodes::Take;
use crate::base::error::{Error, Result};
use crate::base::memory::require_room;

/// So many values of one instruction need no look at the memory that is free.
const FEW: usize = 16;

#[derive(Default)]
pub struct Stack {
    pub values: Vec<Value>,
    pub marks: Vec<usize>,
    pub memo: Memo,
}

pub fn out_of_order() -> Error {
    Error::corrupt("not a pickle, or a damaged one: an instruction lacks what it works on")
}

impl Stack {
    pub fn take(&mut self, take: Take) -> Result<Vec<Value>> {
        self.take_as(take, |_, _| Role::Other)
    }

    pub fn take_as(
        &mut self,
        take: Take,
        role: impl Fn(&[Value], usize) -> Role,
    ) -> Result<Vec<Value>> {
        Ok(self.drain(take, role)?.collect())
    }

    /// `role` gets all that is taken, and the position of one value among it.
    #[inline(always)]
    pub fn drain(
        &mut self,
        take: Take,
        role: impl Fn(&[Value], usize) -> Role,
    ) -> Result<std::vec::Drain<'_, Value>> {
        let start = match take {
            Take::Last(count) => self.values.len().checked_sub(count),
            Take::SinceMark => self.marks.pop(),
        };
        let floor = self.marks.last().copied().unwrap_or(0);
        let start = start.filter(|start| (floor..=self.values.len()).contains(start));
        let start = start.ok_or_else(out_of_order)?;
        let taken = &self.values[start..];
        // The values are copied here, and perhaps once more into a list.
        if taken.len() > FEW {
            require_room(2 * size_of_val(taken))?;
        }
        self.memo.taken(start, |position| role(taken, position));
        Ok(self.values.drain(start..))
    }

    pub fn take_pairs(&mut self, take: Take) -> Result<Vec<Value>> {
        let values = self.take_as(take, |_, position| [Role::Key, Role::Other][position % 2])?;
        if values.len() % 2 == 0 { Ok(values) } else { Err(out_of_order()) }
    }

    pub fn top(&self) -> Result<Value> {
        let floor = self.marks.last().copied().unwrap_or(0);
        self.values[floor..].last().copied().ok_or_else(out_of_order)
    }

    pub fn pop(&mut self) -> Result<Value> {
        self.pop_as(Role::Other)
    }

    pub fn pop_as(&mut self, role: Role) -> Result<Value> {
        let value = self.top()?;
        self.values.pop();
        self.memo.taken(self.values.len(), |_| role);
        Ok(value)
    }
}
