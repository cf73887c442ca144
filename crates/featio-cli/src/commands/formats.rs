use featio::Format;

use crate::terminal::Terminal;

fn extensions(format: &Format) -> String {
    Vec::from_iter(format.extensions.iter().map(|own| format!(".{own}"))).join(" ")
}

pub fn run(terminal: &Terminal) -> featio::Result<bool> {
    let formats = featio::formats();
    let width = formats.iter().map(|format| extensions(format).len()).max().unwrap_or(0);
    let row = |name, reads, writes, extensions: &str, about| {
        terminal
            .print(format_args!("{name:<16} {reads:<5} {writes:<6} {extensions:<width$} {about}"))
    };
    row("FORMAT", "READ", "WRITE", "EXTENSIONS", "CONTENT")?;
    for format in formats {
        let mark = |able| if able { "yes" } else { "no" };
        let reads = mark(format.readable());
        let writes = mark(format.writable());
        row(format.name, reads, writes, &extensions(format), format.about)?;
    }
    Ok(true)
}
