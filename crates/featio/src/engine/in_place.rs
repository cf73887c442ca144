//! Finding where records lie without reading them.

use super::Plan;
use crate::format::Scan;

#[derive(Default)]
pub struct Stores;

pub fn locate(_plan: &Plan, _file: usize, _scan: &mut Scan) {}
