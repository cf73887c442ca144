//! What only one side has beside its values, or what was not read at all. A match never passes over
//! it in silence.

use super::Pair;
use super::report::Comparison;
use super::side::{Side, Sides};
use crate::base::error::Warning;
use crate::base::wording::some_quoted;
use crate::format::kit::stored::is_known_field;

fn fields_beyond<'a>(side: &'a Side, other: &Side) -> Vec<&'a String> {
    let names = side.described.fields.iter().map(|(name, _)| name);
    let is_alone = |name: &&String| other.described.field(name).is_none();
    names.filter(is_alone).filter(|name| !is_known_field(&side.described, name)).collect()
}

/// Adds a reason for what the other side could have had too, and a warning for the rest.
pub fn account_for(Sides { actual, expected, .. }: &Sides, pair: &Pair, report: &mut Comparison) {
    let sides = [
        (actual, expected, &pair.expected, "result"),
        (expected, actual, &pair.actual, "reference"),
    ];
    for (side, other, other_operand, name) in sides {
        let has_no_place = |what: String| {
            Warning::new(
                "not-compared",
                format!("only the {name} has {what}, which went uncompared"),
            )
        };
        if side.schema.labelled && !other.schema.labelled {
            report.warnings.push(has_no_place("labels".into()));
        }
        // Among the files of a folder, ids are only their names.
        let has_own_ids =
            side.described.ids.is_some() && pair.plans().all(|own| own.selection.is_one_file());
        if has_own_ids && other.described.ids.is_none() {
            report.warnings.push(has_no_place("ids".into()));
        }
        let fields = fields_beyond(side, other);
        if !fields.is_empty() {
            let fields = some_quoted("field", fields);
            let could_have =
                other_operand.plan().is_some_and(|own| own.file(0).format.holds_fields);
            match could_have {
                true => report.reasons.push(format!("only the {name} has {fields}")),
                false => report.warnings.push(has_no_place(fields)),
            }
        }
    }
    let unread = report.warnings.extract_if(.., |warning| warning.kind == "unused-arrays");
    for Warning { file, message, .. } in Vec::from_iter(unread) {
        let what = message.rsplit_once("; ").map_or(&*message, |(what, _)| what);
        report.reasons.push(format!("{}: {what}", file.unwrap_or_default()));
        report.hint = Some("--key names the one array that is to be compared".into());
    }
}
