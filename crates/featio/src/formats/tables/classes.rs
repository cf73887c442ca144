//! The numbering of the labels, where a table states one.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_schema::DataType;

use super::column::Column;
use super::table::Table;
use super::texts::Texts;
use crate::base::error::{Result, Warning};
use crate::format::kit::stored::column::{LABEL, LABEL_ID};
use crate::format::kit::stored::numbered_classes;
use crate::records::{Classes, Names};

/// The classes that a column of ids gives to the labels beside it, if each label has one id.
fn numbered(table: &Table, labels: &Column, ids: &Column) -> Result<Option<Names>> {
    let mut names = BTreeMap::new();
    let is_consistent = table.all_batches(&[labels, ids], |batch, first| {
        let (labels, ids) = (table.texts(labels, batch, first)?, table.texts(ids, batch, first)?);
        Ok((0..batch.rows).all(|row| match ids.text(row).parse::<u16>() {
            Ok(id) => {
                *names.entry(id).or_insert_with(|| labels.text(row).to_owned()) == labels.text(row)
            }
            Err(_) => false,
        }))
    })?;
    Ok(numbered_classes(names).filter(|_| is_consistent))
}

/// The categories of a column, with those that no row has.
fn categories(table: &Table, labels: &Column) -> Result<Option<Names>> {
    let mut classes = Names::default();
    match (&labels.class_names, labels.data_type(), labels.as_root()) {
        (Some(names), ..) if labels.is_numbers() => classes.extend(names.iter().cloned()),
        (_, DataType::Dictionary(..), Some(root)) => {
            for entries in table.file.dictionaries(root)? {
                let texts = Texts::of(labels, &entries, &table.decoder, *table.limits())?;
                classes.extend(texts.table.iter().cloned());
            }
        }
        _ => {}
    }
    if classes.is_empty() {
        return Ok(None);
    }
    // A missing label comes after the categories, which so keep their numbers.
    table.for_each_texts(labels, |texts| {
        classes.extend(texts.table.iter().cloned());
        Ok(())
    })?;
    Ok(Some(classes))
}

pub fn stated(
    table: &Table,
    labels: &Column,
    warnings: &mut Vec<Warning>,
) -> Result<Option<Classes>> {
    if labels.name == LABEL {
        let json = table.file.outline().classes.as_deref();
        if let Some(classes) = json.and_then(|json| serde_json::from_str(json).ok()) {
            return Ok(Some(classes));
        } else if let Some(ids) = table.implied(LABEL_ID) {
            if let Some(classes) = numbered(table, labels, ids)? {
                return Ok(Some(Arc::new(classes)));
            }
            let message = phrase!(
                "left out the column \"label_id\", which does not number the labels; --with takes it along"
            );
            warnings.push(Warning::new("unused-columns", message));
        }
    }
    Ok(categories(table, labels)?.map(Arc::new))
}
