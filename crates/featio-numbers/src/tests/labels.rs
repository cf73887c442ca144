use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::config;
use crate::{Isa, LabelSide, Unlabeller};

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn every_instruction_set_blanks_the_labels_that_were_put_in(
        rows in vec(("[0-9,]{0,9}|[0-9,]{0,200}", "[a-c \"é]{0,9}|[a-c]{0,63}", select(&["\n", "\r\n", "\r"][..])), 0..40),
        side in select(&[LabelSide::First, LabelSide::Last][..]),
        stop in "(1,2\r?|[ x]\n1,2\n|x{64},x{64}\n)?",
    ) {
        let mut text = String::new();
        let mut blanked = String::new();
        for (body, label, end) in &rows {
            let blanks = " ".repeat(label.len() + 1);
            text += &if side == LabelSide::First { format!("{label},{body}{end}") } else { format!("{body},{label}{end}") };
            blanked += &if side == LabelSide::First { format!("{blanks}{body}{end}") } else { format!("{body}{blanks}{end}") };
        }
        text += &stop;
        prop_assume!(!(stop.is_empty() && text.ends_with('\r')));
        for isa in Isa::available() {
            let mut unlabeller = Unlabeller::new(b',', side);
            unlabeller.take_with(isa, b"an,earlier\nrun,that\nis,forgotten\n");
            unlabeller.take_with(isa, text.as_bytes());
            prop_assert_eq!(unlabeller.text(), blanked.as_bytes());
            let labels = unlabeller.lines().iter().map(|line| &text[line.label.clone()]);
            prop_assert!(labels.eq(rows.iter().map(|(_, label, _)| label)));
        }
    }

    #[test]
    fn every_instruction_set_stops_at_the_same_line(
        text in "([1\t]{0,90}\t[a ]{0,66}(\n|\r\n|\r)\n?){0,20}\n{0,200}",
        cut: Index,
        side in select(&[LabelSide::First, LabelSide::Last][..]),
    ) {
        let text = &text.as_bytes()[..cut.index(text.len() + 1)];
        let outcomes: Vec<_> = Isa::available().map(|isa| {
            let mut unlabeller = Unlabeller::new(b'\t', side);
            unlabeller.take_with(isa, text);
            (unlabeller.text().to_vec(), unlabeller.lines().to_vec())
        }).collect();
        prop_assert!(outcomes.iter().all(|outcome| *outcome == outcomes[0]), "{outcomes:?}");
    }
}
