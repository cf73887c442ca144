//! Having the crate give strings as views, which point into a page or a dictionary. Otherwise it
//! copies a dictionary's entry for every row, which makes gigabytes of a few hundred bytes.

use std::sync::Arc;

use arrow_schema::{DataType, FieldRef, Fields, Schema};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};

use super::super::cells::is_text;

fn viewed_type(data_type: &DataType) -> DataType {
    use DataType::*;
    match data_type {
        Utf8 | LargeUtf8 => Utf8View,
        Binary | LargeBinary => BinaryView,
        Dictionary(_, entries) if is_text(entries) => viewed_type(entries),
        List(item) => List(viewed(item)),
        LargeList(item) => LargeList(viewed(item)),
        ListView(item) => ListView(viewed(item)),
        LargeListView(item) => LargeListView(viewed(item)),
        FixedSizeList(item, len) => FixedSizeList(viewed(item), *len),
        Map(entries, is_sorted) => Map(viewed(entries), *is_sorted),
        Struct(members) => Struct(members.iter().map(viewed).collect()),
        other => other.clone(),
    }
}

fn viewed(field: &FieldRef) -> FieldRef {
    match viewed_type(field.data_type()) {
        same if same == *field.data_type() => field.clone(),
        other => Arc::new(field.as_ref().clone().with_data_type(other)),
    }
}

pub fn with_string_views(metadata: ArrowReaderMetadata) -> ArrowReaderMetadata {
    let fields: Fields = metadata.schema().fields().iter().map(viewed).collect();
    if fields == *metadata.schema().fields() {
        return metadata;
    }
    let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
    // The crate refuses to be told some schemas that it made itself, and those must still be read.
    let viewed = ArrowReaderMetadata::try_new(metadata.metadata().clone(), options);
    viewed.unwrap_or(metadata)
}
