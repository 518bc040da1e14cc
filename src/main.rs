//! The `alb` command, which runs every party on a thread of one process.

fn main() -> std::process::ExitCode {
    alb::cli::main()
}
