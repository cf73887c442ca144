//! Workbooks put together from the descriptions of their formats.

use std::io::{Cursor, Write};

use zip::CompressionMethod;
use zip::write::SimpleFileOptions;

use crate::format::Sample;

fn zip(members: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for &(name, text) in members {
        let method =
            if name == "mimetype" { CompressionMethod::STORE } else { CompressionMethod::DEFLATE };
        zip.start_file(name, SimpleFileOptions::default().compression_method(method)).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// An xlsx file whose sheet `S` has these `c` elements.
pub fn xlsx(cells: &str) -> Vec<u8> {
    let relation = |kind: &str, target: &str| {
        format!(
            "<Relationships><Relationship Id=\"r\" Target=\"{target}\" Type=\"http://schemas.\
             openxmlformats.org/officeDocument/2006/relationships/{kind}\"/></Relationships>"
        )
    };
    let book = r#"<workbook><sheets><sheet name="S" sheetId="1" r:id="r"/></sheets></workbook>"#;
    let sheet = format!(
        "<worksheet><dimension ref=\"A1:XFD1048576\"/><sheetData><row>{cells}</row></sheetData>\
         </worksheet>"
    );
    zip(&[
        ("[Content_Types].xml", "<Types/>"),
        ("_rels/.rels", &relation("officeDocument", "xl/workbook.xml")),
        ("xl/workbook.xml", book),
        ("xl/_rels/workbook.xml.rels", &relation("worksheet", "worksheets/sheet1.xml")),
        ("xl/worksheets/sheet1.xml", &sheet),
    ])
}

/// The `c` elements for text such as `A1=1.5 B1=word`.
pub fn cells(text: &str) -> String {
    let cell = |(at, value): (&str, &str)| match value.parse::<f64>() {
        Ok(_) => format!("<c r=\"{at}\"><v>{value}</v></c>"),
        Err(_) => format!("<c r=\"{at}\" t=\"inlineStr\"><is><t>{value}</t></is></c>"),
    };
    text.split(' ').filter_map(|own| own.split_once('=')).map(cell).collect()
}

/// An ods file whose sheet `S` has these rows. Each is its repeats, and its cells with theirs.
pub fn ods(rows: &[(u64, &[(u64, &str)])]) -> Vec<u8> {
    let cell = |&(repeats, value): &(u64, &str)| {
        let start = format!("<table:table-cell table:number-columns-repeated=\"{repeats}\"");
        match value.parse::<f64>() {
            _ if value.is_empty() => start + "/>",
            Ok(_) => format!("{start} office:value-type=\"float\" office:value=\"{value}\"/>"),
            Err(_) => format!(
                "{start} office:value-type=\"string\"><text:p>{value}</text:p></table:table-cell>"
            ),
        }
    };
    let row = |&(repeats, cells): &(u64, &[(u64, &str)])| {
        let cells: String = cells.iter().map(cell).collect();
        format!(
            "<table:table-row table:number-rows-repeated=\"{repeats}\">{cells}</table:table-row>"
        )
    };
    let content = format!(
        "<office:document-content><table:table table:name=\"S\">{}</table:table>\
         </office:document-content>",
        rows.iter().map(row).collect::<String>()
    );
    zip(&[
        ("mimetype", "application/vnd.oasis.opendocument.spreadsheet"),
        ("META-INF/manifest.xml", "<manifest:manifest/>"),
        ("content.xml", &content),
    ])
}

pub fn samples() -> Vec<Sample> {
    let sample = |file, values: [f64; 6]| Sample {
        file: Some(file),
        has_checksums: true,
        ..Sample::new("spreadsheet", &[3, 2], values.to_vec())
    };
    let table = "B2=label C2=x D2=y B3=a C3=1 D3=2.5 B4=b C4=3 D4=4 B5=a C5=5 D5=6";
    let rows = ods(&[(2, &[(1, "1"), (1, "2.5"), (16_382, "")]), (1, &[(2, "7")])]);
    vec![
        sample(xlsx(&cells(table)), [1.0, 2.5, 3.0, 4.0, 5.0, 6.0]).labelled(&["a", "b"]),
        sample(rows, [1.0, 2.5, 1.0, 2.5, 7.0, 7.0]),
    ]
}
