//! The lines of a list of labels: titles, perhaps a header, and rows with a name and a label.

use crate::base::error::{Error, Place, Result};

/// What a header calls the labels. The first of these that it has counts.
const OF_LABELS: [&str; 6] = ["label", "labels", "class", "category", "target", "split"];
/// The words that a header calls the names by, alone or as in `image_id`.
const OF_NAMES: [&str; 12] = [
    "file", "filename", "filepath", "path", "name", "id", "source", "video", "image", "clip",
    "sample", "key",
];
/// The lines in which a header is looked for.
const MOST_TITLES: usize = 16;

pub struct Row {
    /// Its line in the file.
    pub number: u64,
    pub name: String,
    pub label: String,
    /// Whether it is a first row such as `file,species`.
    pub may_be_header: bool,
}

fn unquoted(field: &str) -> String {
    let field = field.trim();
    let inner = field.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inner.map_or_else(|| field.to_owned(), |inner| inner.replace("\"\"", "\""))
}

/// A line's fields. Without a separator they stand between white space.
fn fields(line: &str, separator: Option<char>) -> Vec<String> {
    let (mut is_at_start, mut is_quoted, mut is_within) = (true, false, false);
    let parts = line.split(|c: char| {
        is_quoted |= is_at_start && c == '"';
        is_within ^= is_quoted && c == '"';
        let ends = !is_within && separator.map_or(c == ' ' || c == '\t', |own| own == c);
        is_at_start = ends || (is_at_start && c == ' ');
        is_quoted &= !ends;
        ends
    });
    parts.filter(|part| separator.is_some() || !part.is_empty()).map(unquoted).collect()
}

fn is_heading_of_names(heading: &str) -> bool {
    let heading = heading.to_lowercase();
    heading.split([' ', '_', '-']).all(|word| OF_NAMES.contains(&word))
}

/// The columns of the names and the labels, if a line's `headings` say which they are. Below other
/// lines, `a,target` is a row, so both columns need a heading there.
fn columns(headings: &[String], is_first: bool) -> Option<(usize, usize)> {
    let is = |usual: &str| headings.iter().position(|own| own.eq_ignore_ascii_case(usual));
    let label = OF_LABELS.into_iter().find_map(is).filter(|_| headings.len() > 1)?;
    let others = || (0..headings.len()).filter(move |&at| at != label);
    let named = others().find(|&at| is_heading_of_names(&headings[at]));
    let unknown = others().find(|&at| !headings[at].is_empty()).or(others().next());
    Some((named.or(unknown.filter(|_| is_first))?, label))
}

/// The rows of a list. Without a header the first two columns count.
pub fn rows(lines: &[String]) -> Result<Vec<Row>> {
    let is_row = |(_, line): &(u64, &str)| {
        !line.starts_with('#') && !line.trim_matches([',', ';', '\t']).is_empty()
    };
    let lines = lines.iter().map(|line| line.trim_start_matches(' ').trim_end());
    let lines: Vec<_> = (1..).zip(lines).filter(is_row).collect();
    let is_in_most = |separator: &char| {
        let count = lines.iter().filter(|(_, line)| line.contains(*separator)).count();
        2 * count > lines.len() || (count > 1 && 2 * count == lines.len())
    };
    let separator = ['\t', ';', ','].into_iter().find(is_in_most);
    let split = |&(_, line): &(u64, &str)| fields(line, separator);
    let is_title =
        |line: &&(u64, &str)| split(line).iter().filter(|own| !own.is_empty()).count() < 2;
    let titles = lines.iter().take(MOST_TITLES).take_while(is_title).count();
    let lines = &lines[if titles < lines.len() { titles } else { 0 }..];
    let header = (0..lines.len().min(MOST_TITLES)).find_map(|at| {
        let headings = split(&lines[at]);
        Some((at, columns(&headings, at == 0)?, headings.len()))
    });
    let lines = &lines[header.map_or(0, |(at, ..)| at + 1)..];
    let (name_at, label_at) = header.map_or((0, 1), |(_, columns, _)| columns);
    let row = |(index, line): (usize, &(u64, &str))| {
        let mut fields = split(line);
        let is_as_headed = header.is_some_and(|(.., count)| count == fields.len());
        // A name may have spaces in it, so between white space the label is the last word.
        let pair = match line.1.rsplit_once([' ', '\t']) {
            Some((name, label))
                if separator.is_none() && !is_as_headed && !line.1.contains('"') =>
            {
                (name.trim().to_owned(), label.to_owned())
            }
            _ => {
                let mut take = |at| fields.get_mut(at).map(std::mem::take).unwrap_or_default();
                (take(name_at), take(label_at))
            }
        };
        let (name, label): (String, String) = pair;
        if name.is_empty() || label.is_empty() {
            return Err(Error::corrupt("a line needs a name and a label").at(Place::line(line.0)));
        }
        let may_be_header = index == 0 && header.is_none() && is_heading_of_names(&name);
        Ok(Row { number: line.0, name, label, may_be_header })
    };
    lines.iter().enumerate().map(row).collect()
}
