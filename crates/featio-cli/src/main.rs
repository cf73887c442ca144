fn main() -> std::process::ExitCode {
    featio_cli::run(std::env::args_os()).into()
}
