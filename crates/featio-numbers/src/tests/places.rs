use proptest::prelude::*;

use super::config;
use crate::{Isa, vector};

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn every_instruction_set_lists_the_bytes_that_were_asked_for(
        text in "([0-9 é]{0,150}[#\r\n]{1,2}|[#\r\n]{0,130}){0,8}[0-9]{0,70}",
    ) {
        let expected: Vec<_> = text.match_indices(['#', '\r', '\n']).map(|(at, _)| at).collect();
        for isa in Isa::available() {
            let mut places = vec![7; 3];
            vector::list_places(isa, text.as_bytes(), *b"#\r\n", &mut places);
            prop_assert_eq!(&places, &expected);
        }
    }
}
