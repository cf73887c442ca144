//! The arrays of a container, and a summary of each one's values.

use std::ops::Deref;
use std::sync::Arc;

use serde::Serialize;

use crate::base::error::{ErrorKind, Result, Warning};
use crate::base::options::OnError;
use crate::engine::Plan;
use crate::format::Reading;
use crate::format::kit::container::{ArrayInfo, Item, is_undecided, list};
use crate::ops::stats::Stats;
use crate::ops::whole::{Named, Opened, Whole};
use crate::records::product;

/// One of the arrays of a container. It dereferences to what its header says.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ArraySummary {
    #[serde(flatten)]
    header: ArrayInfo,
    /// A summary of its values, if that was asked for and the container is taken whole.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stats: Option<Stats>,
}

impl Deref for ArraySummary {
    type Target = ArrayInfo;

    fn deref(&self) -> &ArrayInfo {
        &self.header
    }
}

impl From<ArrayInfo> for ArraySummary {
    fn from(header: ArrayInfo) -> Self {
        Self { header, stats: None }
    }
}

pub fn has_named_arrays(plan: &Plan, file: usize) -> bool {
    matches!(plan.file(file).format.reading, Some(Reading::Container(_)))
}

/// What the headers of a file's arrays say.
pub struct Listed {
    pub arrays: Vec<ArrayInfo>,
    pub warning: Option<Warning>,
}

impl Listed {
    pub fn of_file(plan: &Arc<Plan>, file: usize) -> Result<Self> {
        Self::of(&Opened::of_file(plan, file)?, plan)
    }

    /// Also says whether no option chooses among the arrays. A file that cannot be listed gives
    /// `None`, so that reading it has the first word on what is wrong.
    pub fn with_choice(plan: &Arc<Plan>, file: usize) -> Result<Option<(Self, bool)>> {
        let listed = Opened::of_file(plan, file).and_then(|opened| {
            Ok((Self::of(&opened, plan)?, is_undecided(&*opened.arrays, &plan.options)))
        });
        listed.map(Some).or_else(|error| if error.stops_the_run() { Err(error) } else { Ok(None) })
    }

    fn of(opened: &Opened, plan: &Plan) -> Result<Self> {
        let arrays = opened.run(|| list(&*opened.arrays, &plan.options))?;
        Ok(Self { arrays, warning: opened.warning() })
    }
}

fn summary(
    whole: &Whole,
    named: &Named,
    with_stats: bool,
    warnings: &mut Vec<Warning>,
) -> Result<ArraySummary> {
    let name = &named.name;
    let array = match whole.open(named, warnings)? {
        Item::Numbers(array) => array,
        Item::Strings(strings) => return Ok(ArrayInfo::strings(name, strings.len()).into()),
        Item::Other(what) => return Ok(ArrayInfo::unreadable(name, &what).into()),
    };
    let header = ArrayInfo::numbers(name, array.dtype, array.stored_shape().to_vec());
    let mut stats = with_stats.then(Stats::default);
    if let Some(stats) = &mut stats {
        let count = product(&array.shape) as u64;
        whole.decode(named, array, |values| stats.add(values))?;
        stats.fill_with_zeros(count);
    }
    Ok(ArraySummary { header, stats })
}

/// An array of a kind that featio cannot read is only named. Damage is an error once values are read.
pub fn of_whole(
    whole: &Whole,
    stats: bool,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<ArraySummary>> {
    let is_lenient = !stats || whole.options.on_error == OnError::Skip;
    let mut line = |named: &Named| match summary(whole, named, stats, warnings) {
        Err(error)
            if error.is_about_one_file() && (is_lenient || error.kind() != ErrorKind::Corrupt) =>
        {
            Ok(ArrayInfo::unreadable(&named.name, &format!("unreadable: {}", error.message()))
                .into())
        }
        line => line,
    };
    whole.in_turn().map(|named| line(named?)).collect()
}
