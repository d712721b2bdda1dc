pub fn run(_: &sessions_wait_core::home::Home, _: bool) -> crate::exit::Exit {
    crate::exit::Exit::Usage
}
