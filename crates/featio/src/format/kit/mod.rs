//! What formats have in common, so that each supplies its header and little else.
//!
//! | Module | For |
//! | --- | --- |
//! | [`fixed`], [`sized`], [`lines`] | the three ways to cut a file: records of one size, records that state their size, and lines |
//! | [`array`], [`strided`], [`sparse`] | an array whose rows are the records, however its values lie |
//! | [`container`], [`stored`], [`layout`] | named arrays, and those that featio keeps beside `data` |
//! | [`fields`], [`columns`], [`picking`], [`foreign`] | header fields, the columns that options name, and other crates' errors |
//! | [`embedded`] | what a string of bytes within a database holds |
//! | [`printing`], [`cells`], [`picture`] | text and pixels on their way out |

pub mod array;
pub mod at_once;
pub mod cells;
pub mod columns;
pub mod container;
pub mod deflating;
pub mod embedded;
pub mod fields;
pub mod fixed;
pub mod foreign;
pub mod layout;
pub mod lines;
pub mod picking;
pub mod picture;
pub mod printing;
pub mod sized;
pub mod sparse;
pub mod stored;
pub mod strided;
