fn main() -> std::process::ExitCode {
    arnsync::main()
}
