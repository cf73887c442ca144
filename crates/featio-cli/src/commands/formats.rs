use crate::terminal::Terminal;

pub fn run(terminal: &Terminal) -> featio::Result<bool> {
    let row = |name, reads, writes, extensions: &str, about| {
        terminal.print(format_args!("{name:<14} {reads:<5} {writes:<6} {extensions:<21} {about}"))
    };
    row("FORMAT", "READ", "WRITE", "EXTENSIONS", "CONTENT")?;
    for format in featio::formats() {
        let mark = |able| if able { "yes" } else { "no" };
        let extensions =
            Vec::from_iter(format.extensions.iter().map(|own| format!(".{own}"))).join(" ");
        row(
            format.name,
            mark(format.readable()),
            mark(format.writable()),
            &extensions,
            format.about,
        )?;
    }
    Ok(true)
}
