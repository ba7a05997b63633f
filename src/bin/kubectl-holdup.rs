fn main() -> std::process::ExitCode {
    holdup::main()
}
