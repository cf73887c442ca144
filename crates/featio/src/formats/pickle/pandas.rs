//! How pandas 0.25 to 3 pickles its frames and series.
//!
//! | Object | Parts |
//! | --- | --- |
//! | Frame, series | the state `_mgr`, earlier `_data`, is a manager |
//! | Manager | the arguments blocks and axes; or a state whose last item has those under `0.14.1` |
//! | Block | values of shape (columns, rows) or an extension array, and the positions of its columns |
//! | Index | a class, and a dict of `data`, of `start`, `stop` and `step`, or of `levels` and `codes` |

use super::graph::{Graph, Value};
use super::ndarray::Ndarray;
use crate::base::limits::Limits;
use crate::base::values::Dtype;
use crate::format::kit::array::converted;
use crate::format::kit::container::Item;

pub struct Frame {
    /// The index of the columns, which a series lacks.
    pub columns: Option<Value>,
    pub index: Value,
    /// The values of each block, and the positions of its columns.
    pub blocks: Vec<(Value, Value)>,
}

impl Frame {
    pub fn of(graph: &Graph, value: Value) -> Option<Self> {
        let state = graph.object(value)?.state;
        let manager =
            graph.object(graph.field(state, "_mgr").or_else(|| graph.field(state, "_data"))?)?;
        let ("pandas", "BlockManager" | "SingleBlockManager") = graph.name(manager.class) else {
            return None;
        };
        let (blocks, axes) =
            match graph.items(manager.state).last().and_then(|&own| graph.field(own, "0.14.1")) {
                Some(all) => (graph.field(all, "blocks")?, graph.field(all, "axes")?),
                None => graph
                    .items(manager.arguments)
                    .first_chunk()
                    .map(|&[blocks, axes]| (blocks, axes))?,
            };
        let block = |&block: &Value| match graph.object(block) {
            Some(call) => {
                graph.items(call.arguments).first_chunk().map(|&[values, places]| (values, places))
            }
            None => graph.field(block, "values").zip(graph.field(block, "mgr_locs")),
        };
        let blocks = graph.items(blocks).iter().map(block).collect::<Option<_>>()?;
        let (&index, columns) = graph.items(axes).split_last()?;
        Some(Self { columns: columns.first().copied(), index, blocks })
    }
}

/// What an index has under `key`.
pub fn index_part(graph: &Graph, index: Value, key: &str) -> Option<Value> {
    graph.field(*graph.items(graph.object(index)?.arguments).get(1)?, key)
}

/// The start, stop and step of an index that is a range.
pub fn index_range(graph: &Graph, index: Value) -> Option<[i64; 3]> {
    let part = |key| match index_part(graph, index, key)? {
        Value::Int(number) => Some(number),
        _ => None,
    };
    Some([part("start")?, part("stop")?, part("step").filter(|&step| step != 0)?])
}

/// The positions of a block's columns among `count`, from a slice or an array.
pub fn positions(
    graph: &Graph,
    places: Value,
    count: usize,
    limits: &Limits,
) -> Option<Vec<usize>> {
    let all: Vec<i64> = match (
        Ndarray::of(graph, places),
        graph.object(places).map_or(&[][..], |own| graph.items(own.arguments)),
    ) {
        (Some(array), _) => {
            let Item::Numbers(array) = array.ok()?.item(graph, limits).ok()? else {
                return None;
            };
            converted(array.load(limits).ok()?, Dtype::I64).ok()?.into_vec()?
        }
        (None, &[Value::Int(start), stop, Value::Int(step)]) => {
            let stop = if let Value::Int(stop) = stop { stop } else { -1 };
            let steps = std::iter::successors(Some(start), |own| own.checked_add(step));
            steps
                .take_while(|&own| if step > 0 { own < stop } else { own > stop })
                .take(count)
                .collect()
        }
        _ => return None,
    };
    all.into_iter().map(|own| usize::try_from(own).ok().filter(|&own| own < count)).collect()
}
